import pytest

from console.throttling import origin_of


@pytest.mark.parametrize(
    ("behind_proxy", "peer", "forwarded", "expected"),
    [
        (False, "192.0.2.1", "198.51.100.9", "192.0.2.1"),
        (True, "10.0.0.1", "203.0.113.5, 198.51.100.9", "198.51.100.9"),
        (True, "10.0.0.1", "nonsense", None),
        (False, "2001:db8:1:2:3:4:5:6", "", "2001:db8:1:2::"),
        (False, "::ffff:192.0.2.1", "", "192.0.2.1"),
    ],
)
def test_attempts_count_against_an_address_that_the_caller_cannot_choose(
    rf, settings, behind_proxy, peer, forwarded, expected
):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if behind_proxy else None
    request = rf.post("/sign-in", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
    request.COOKIES["memspace_browser"] = "fd00::1:not-signed"
    assert origin_of(request) == expected
