import pytest

from tests.console.site import PASSWORD, Visitor, pages, routes
from tests.support.space import user

REFUSED = (403, 405)


def newest_audit_entry(site):
    return site.admin.find("/audit", r'<tbody>(.*?)<td data-label="When"')


def test_every_route_sends_a_stranger_to_sign_in(site):
    stranger = Visitor(site.server)
    for path, _ in routes(site.values):
        for response in (stranger.get(path), stranger.post(path)):
            assert response.headers.get("Location", "").startswith("/sign-in"), path


@pytest.mark.parametrize(
    ("role", "allowed"), [("viewer", ("/account",)), ("operator", ("/account", "/operations"))]
)
def test_every_post_beyond_a_role_is_refused_and_changes_nothing(site, role, allowed):
    before = newest_audit_entry(site)
    beyond = [path for path, _ in routes(site.values) if not path.startswith(allowed)]
    assert len(beyond) > 40
    for path in beyond:
        assert getattr(site, role).post(path, {"name": "x", "slug": "x"}).status_code in REFUSED, path
    assert newest_audit_entry(site) == before


@pytest.mark.parametrize(
    ("role", "closed"), [("viewer", ("/users", "/audit", "/operations")), ("operator", ("/users",))]
)
def test_a_role_opens_only_its_own_pages(site, role, closed):
    for path in pages(site.values):
        changes_settings = path.endswith(("/new", "/delete")) and not path.startswith("/operations")
        expected = 403 if path.startswith(closed) or changes_settings else 200
        assert getattr(site, role).get(path).status_code == expected, path


def test_a_post_from_another_site_is_refused(site):
    for path, _ in routes(site.values):
        assert site.admin.post(path, headers={"X-CSRFToken": ""}).status_code == 403, path


def test_every_page_has_a_strict_policy_and_is_never_cached(site):
    for path in ["/sign-in", "/nowhere", *pages(site.values)]:
        headers = site.admin.get(path).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"], path
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert "no-store" in headers["Cache-Control"]


def test_no_address_however_odd_is_a_server_error(site):
    huge = dict.fromkeys(("seq", "number", "version", "keys", "agents", "users", "spaces"), 10**30)
    for path, view in routes(site.values | huge):
        assert not view.needs["GET"] or site.admin.get(path).status_code < 500, path
    names = ("cursor", "after", "before", "page", "q", "space", "agent", "thread_id", "conversation")
    for odd in ("9" * 19, "-1\ud7ff", "\0"):
        for path in pages(site.values):
            response = site.admin.get(path.partition("?")[0], params=dict.fromkeys(names, odd))
            assert response.status_code < 500, (path, odd)


def test_failed_sign_ins_lock_a_name_but_not_its_owners_browser_or_other_names(site):
    name = site.admin.add_user("viewer")
    owner, guesser = Visitor(site.server, name), Visitor(site.server)
    owner.post("/sign-out")
    assert [guesser.sign_in(name, "a guess").status_code for _ in range(5)] == [200] * 4 + [429]
    locked = guesser.sign_in(name, PASSWORD, headers={"X-Forwarded-For": "192.0.2.7"})
    assert locked.status_code == 429 and "Too many failed attempts" in locked.text
    assert guesser.get("/admin/login/").headers["Location"].startswith("/sign-in")
    assert owner.sign_in(name, PASSWORD).status_code == 302
    assert guesser.sign_in(site.names["viewer"], PASSWORD).status_code == 302


def test_the_only_admin_can_be_neither_demoted_nor_deleted(site):
    me = site.admin.find("/users", r'href="(/users/\d+)">admin<')
    assert "only admin" in site.admin.post(me, {"role": "viewer"}).text
    assert "only admin" in site.admin.post(f"{me}/delete").text
    assert site.admin.get("/users").status_code == 200


def test_a_new_password_signs_other_sessions_out(site):
    name = site.admin.add_user("viewer")
    here, elsewhere = Visitor(site.server, name), Visitor(site.server, name)
    assert "too short" in here.post("/account", {"current": PASSWORD, "password": "short"}).text
    assert here.post("/account", {"current": PASSWORD, "password": "another long one"}).status_code == 302
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_a_providers_stored_key_is_not_sent_to_a_new_address(site, model, model_server):
    slug, elsewhere = model.register(site.server), model_server.new_model()
    path = site.admin.find("/providers", rf'href="(/providers/\d+)">{slug}<')
    form = {"base_url": elsewhere.base_url, "default_model": "m", "timeout": 5, "input_tokens": 6000}
    form["token_parameter"] = "max_tokens"
    for address in (f"{path}/test", path):
        assert "key again" in site.admin.post(address, form).text
    assert not elsewhere.requests
    assert "sk-stand-in" not in site.admin.get(path).text


def test_a_count_that_was_altered_confirms_nothing(site):
    space = site.server.make_space()
    space.append(user("Keep me."))
    counted = site.operator.post("/operations", {"space": space.slug, "unit": 1, "all": "on"})
    token = counted.text.partition('name="counted" value="')[2].partition('"')[0]
    assert site.operator.post("/operations/confirm", {"counted": token[:-2]}).status_code == 409
    assert len(space.log()) == 1
