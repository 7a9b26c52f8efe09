import json
import random
import socket
import struct
from urllib.parse import quote

import psycopg
import pytest

from tests.sessions.calls import begin_upload, files_in, names, refusal
from tests.support.space import ok, user
from tests.support.waiting import eventually

CHUNKED = "Transfer-Encoding: chunked"


@pytest.fixture(params=["embedded", "local", "memory", "gcs"])
def stored(request):
    """A space with each kind of storage, and a function that gives the objects in it."""
    server = request.getfixturevalue("embedded" if request.param == "embedded" else "own_server")
    if request.param == "gcs":
        cloud = request.getfixturevalue("cloud")
        settings = cloud.settings()
        return server.make_space(**settings), lambda: cloud.objects(settings["gcs_bucket"])
    before = files_in(server)
    space = server.make_space(artifact_store="memory" if request.param == "memory" else "local")
    return space, lambda: files_in(server) - before


def save(space, name, content=b"content", **headers):
    return ok(space.put(f"/artifacts/{name}", content=content, headers=headers))["version"]


def test_versions_count_from_zero_and_come_back_whole(stored):
    space, objects = stored
    large = random.Random(1).randbytes(9 * 2**20)
    assert save(space, "a/b.bin", large) == 0
    assert save(space, "a/b.bin", b"") == 1
    assert save(space, "a/b.bin", iter([b"chunked ", b"body"])) == 2
    found = [space.get("/artifacts/a/b.bin", params={"version": n}).content for n in (0, 1, None)]
    assert found == [large, b"", b"chunked body"]
    assert refusal(space.get("/artifacts/a/b.bin", params={"version": 3})) == (404, "version")
    assert names(space) == {"a/b.bin": [0, 1, 2]}
    assert ok(space.delete("/artifacts/a/b.bin")) == {"deleted": True}
    assert not objects() and space.get("/artifacts/a/b.bin").status_code == 404
    assert save(space, "a/b.bin") == 0


def test_ten_saves_at_once_give_ten_versions(stored, at_once):
    space, objects = stored
    versions = at_once(10, lambda n: save(space, "report", b"%d" % n))
    assert sorted(versions) == list(range(10)) and len(objects()) == 10
    assert [int(space.get("/artifacts/report", params={"version": v}).content) for v in versions] == [
        *range(10)
    ]


def test_saves_racing_deletes_leave_an_object_for_each_version(stored, at_once):
    space, objects = stored
    at_once(12, lambda n: save(space, "report") if n % 3 else ok(space.delete("/artifacts/report")))
    versions = names(space).get("report", [])
    assert versions == list(range(len(objects())))


def test_a_repeated_upload_is_saved_once(stored, at_once):
    space, objects = stored
    key = {"Idempotency-Key": "upload"}
    assert at_once(4, lambda n: save(space, "report", **key)) == [0] * 4
    assert space.put("/artifacts/report", content=b"other", headers=key).status_code == 409
    assert names(space) == {"report": [0]} and len(objects()) == 1


def test_deleting_a_conversation_or_its_space_leaves_no_object(stored):
    space, objects = stored
    space, unbegun = space.at(user_id="ada"), space.at(thread_id="no messages")
    space.append(user("Hello"))
    for owner, name in ((space, "a"), (space, "a"), (space, "user:b"), (unbegun, "a")):
        save(owner, name)
    ok(space.delete("/conversation"))
    ok(unbegun.delete("/conversation"))
    assert names(space) == {"user:b": [0]} and len(objects()) == 1
    ok(space.server.admin.delete(space.url))
    assert not objects()


@pytest.mark.parametrize("reset", [False, True])
@pytest.mark.parametrize("header", [CHUNKED, "Content-Length: 900000"])
def test_an_upload_that_breaks_off_leaves_nothing(own_server, header, reset):
    space, before = own_server.make_space(), files_in(own_server)
    with begin_upload(space, "cut", header, b"80000\r\n" + b"x" * 0x80000 + b"\r\n") as connection:
        eventually(lambda: files_in(own_server) - before)
        if reset:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    eventually(lambda: names(space) or files_in(own_server) == before)
    assert names(space) == {}


def test_an_upload_holds_no_transaction_and_stops_no_other_save(own_server):
    space, before = own_server.make_space(), files_in(own_server)
    with begin_upload(space, "slow", "Content-Length: 4", b"sl") as connection:
        eventually(lambda: files_in(own_server) - before)
        with psycopg.connect(own_server.database_url) as database:
            waiting = (
                "SELECT FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'"
            )
            eventually(lambda: database.commit() or not database.execute(waiting).fetchall())
        assert save(space, "slow") == 0
        connection.sendall(b"ow")
        eventually(lambda: names(space) == {"slow": [0, 1]})
    assert space.get("/artifacts/slow").content == b"slow"


def test_an_upload_past_the_limit_is_refused(own_server):
    space, before = own_server.make_space(), files_in(own_server)
    with begin_upload(space, "large", f"Content-Length: {2**40}", b"") as connection:
        assert b" 413 " in connection.recv(100)
    with begin_upload(space, "large", CHUNKED, b"1440000\r\n" + bytes(0x1440000)) as connection:
        assert b" 413 " in connection.recv(100)
    assert names(space) == {} and files_in(own_server) == before


def test_ending_a_conversation_clears_only_temporary_artifacts(make_space):
    for kind, left in (("memory", {"user:b"}), ("local", {"a", "user:b"})):
        space = make_space(artifact_store=kind).at(user_id="ada")
        space.append(user("Hello"))
        save(space, "a")
        save(space, "user:b")
        ok(space.post("/conversation/end"))
        assert names(space).keys() == left


def test_a_download_is_an_attachment_that_describes_itself(embedded):
    space, name, metadata = embedded.make_space(), 'x/"é";.html', {"z": "ü\0\x7f😀", "a": 2**70}
    save(space, quote(name), **{"Content-Type": "text/html", "X-Artifact-Metadata": json.dumps(metadata)})
    headers = space.get(f"/artifacts/{quote(name)}").headers
    assert headers["Content-Disposition"] == "attachment; filename*=utf-8''%22%C3%A9%22%3B.html"
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("text/html", "nosniff")
    assert "sandbox" in headers["Content-Security-Policy"]
    assert json.loads(headers["X-Artifact-Metadata"]) == metadata
    assert ok(space.get("/artifacts"))["data"][0]["details"][0]["metadata"] == metadata
    for bad in (b"[]", b"{", '{"é":1}'.encode()):
        assert refusal(space.put("/artifacts/a", headers={"X-Artifact-Metadata": bad})) == (400, "metadata")


def test_no_name_leaves_its_folder(server):
    space, before = server.make_space().at(user_id="ada"), files_in(server)
    for name in (
        "..",
        "../x",
        "a/../../x",
        "/x",
        "a//b",
        "..\\x",
        "user:../x",
        "user:",
        "a\0",
        "a\r\nb",
        "x" * 1025,
    ):
        escaped = quote(name, safe="").replace(".", "%2E")
        assert space.put(f"/artifacts/{escaped}", content=b"x").status_code in (400, 404), name
    odd = ["%2e%2e", "C:x", "a", "a/b", "A", "~", " ", "a?b#c", "é" * 512]
    assert [save(space, quote(name, safe="")) for name in odd] == [0] * len(odd)
    assert list(names(space)) == sorted(odd)
    assert [len(path.name) for path in files_in(server) - before] == [32] * len(odd)


def test_user_names_follow_their_user_within_an_app(server):
    space = server.make_space(scope=["app_name", "user_id", "session_id"])
    save(space, "own")
    save(space.at(session_id=None), "user:photo")
    assert names(space).keys() == {"own", "user:photo"}
    assert names(space.at(session_id="2")) == names(space.at(session_id=None)) == {"user:photo": [0]}
    assert names(space.at(user_id="2")) == names(space.at(app_name="2")) == {}
    assert refusal(space.at(session_id=None).put("/artifacts/own")) == (400, "session_id")
    assert refusal(server.make_space().put("/artifacts/user:photo")) == (400, "user_id")
    assert space.get("/conversation").status_code == 404


def test_another_user_is_refused(server):
    space = server.make_space()
    save(space.at(user_id="ada"), "a")
    bob = space.at(user_id="bob")
    attempts = [bob.request(method, "/artifacts/a") for method in ("GET", "PUT", "DELETE")]
    attempts += [bob.get("/artifacts"), bob.delete("/conversation")]
    assert [attempt.status_code for attempt in attempts] == [403] * 5
    assert names(space) == {"a": [0]}


def test_the_list_is_paged_by_name(server):
    space, seen, cursor = server.make_space().at(user_id="ada"), [], None
    for name in ("z", "user:b", "B", "a", "user:a"):
        save(space, name)
    while not seen or cursor:
        page = ok(space.get("/artifacts", params={"limit": 2, "cursor": cursor}))
        seen, cursor = seen + [each["name"] for each in page["data"]], page["next_cursor"]
    assert seen == ["B", "a", "user:a", "user:b", "z"]
    assert names(space, name="user:b") == {"user:b": [0]}


def test_a_change_that_would_strand_artifacts_is_refused(embedded):
    space = embedded.make_space()
    save(space, "a")
    ok(embedded.admin.post("/flows", json={"slug": space.slug}))
    for change in (
        {"artifact_store": "memory"},
        {"scope": ["a"]},
        {"partition_key": "a"},
        {"flow": space.slug},
    ):
        assert refusal(embedded.admin.patch(space.url, json=change)) == (409, *change)
    ok(space.delete("/artifacts/a"))
    space.configure(artifact_store="memory")


def test_the_service_account_is_checked_kept_encrypted_and_never_shown(own_server, cloud):
    secret = cloud.account["private_key"]
    for account in (secret, {"private_key": secret}, cloud.account | {"type": "external_account"}):
        answer = own_server.admin.post(
            "/spaces", json=cloud.settings() | {"slug": "a", "gcs_service_account": account}
        )
        assert refusal(answer) == (400, "gcs_service_account") and secret not in answer.text
    space = own_server.make_space(**cloud.settings())
    save(space, "a")
    with psycopg.connect(own_server.database_url) as database:
        rows = database.execute("SELECT * FROM spaces_space").fetchall()
    assert secret not in own_server.admin.get(space.url).text + str(rows) + own_server.log()
    assert refusal(own_server.admin.patch(space.url, json={"gcs_bucket": "other"})) == (409, "gcs_bucket")


def test_a_missing_bucket_is_named_and_can_be_corrected(own_server, cloud):
    space = own_server.make_space(**cloud.settings(create=False))
    answer = space.put("/artifacts/a", content=b"x")
    assert answer.status_code == 503 and "no such bucket" in answer.text
    assert names(space) == {}
    space.configure(**cloud.settings())
    assert save(space, "a") == 0
