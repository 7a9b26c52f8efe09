import sqlite3
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from artifacts.storage.disk import removals_held
from tests.support.server import Server
from tests.support.space import ok, turns, user
from tests.support.waiting import eventually

AWKWARD = {"role": "user", "content": "NUL \0, tab \t, \\N and 🙂", "z": 2**70, "a": None}


@pytest.fixture(scope="module")
def old(model_server, tmp_path_factory):
    """An embedded installation in use, and the backup that was taken while it was being written to."""
    with Server(workers=1) as server:
        server.model = model_server.new_model()
        space = server.make_space(window_size=4, provider=server.model.register(server))
        server.space = space.with_key(server.make_key(spaces=[space.slug]))
        space.append(AWKWARD, *turns(6), state={"plan": "gold"})
        eventually(lambda: (context := space.context(wait=10))["summary"] and not context["fold_pending"])
        ok(space.put("/artifacts/plans/q1.bin", content=bytes(range(256))))
        server.busy, done = server.make_space(summarize=False), threading.Event()
        server.busy.append(*turns(1))

        def write():
            while not done.wait(0.005):
                server.busy.append(*turns(1))
                ok(server.busy.put("/artifacts/passing", content=b"soon deleted"))
                ok(server.busy.delete("/artifacts/passing"))

        server.backup = tmp_path_factory.mktemp("backup") / "memspace.zip"
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(write)
            try:
                server.run("backup", server.backup)
            finally:
                done.set()
            writer.result()
        yield server


@pytest.fixture(scope="module")
def moved(old, postgres, redis_service):
    server = Server(postgres.new_database(), redis_service.new_database(), workers=1)
    server.run("restore", old.backup)
    with server:
        yield server


def test_the_move_to_postgresql_keeps_spaces_keys_and_conversations(old, moved):
    space = replace(old.space, server=moved)
    assert space.log() == old.space.log() and space.messages()[0] == AWKWARD
    assert space.context() == old.space.context()
    assert ok(space.get("/conversation"))["state"] == {"plan": "gold"}
    assert space.get("/artifacts/plans/q1.bin").content == bytes(range(256))
    for resource in ("/spaces", "/providers"):
        assert ok(moved.admin.get(resource)) == ok(old.admin.get(resource))


def test_the_move_keeps_the_users(old, moved):
    query = "SELECT username, password FROM auth_user"
    with closing(sqlite3.connect(old.data_dir / "memspace.sqlite3")) as before:
        users = before.execute(query).fetchall()
    with psycopg.connect(moved.database_url) as after:
        assert after.execute(query).fetchall() == users != []


def test_a_backup_taken_under_writes_shows_one_moment(old, moved):
    busy = replace(old.busy, server=moved)
    last_seq = ok(busy.get("/conversation"))["last_seq"]
    assert busy.log() == old.busy.log()[:last_seq]
    if ok(busy.get("/artifacts"))["data"]:
        assert busy.get("/artifacts/passing").content == b"soon deleted"
    assert busy.append(user("And now?"))["first_seq"] == last_seq + 1


def test_after_the_move_new_records_and_folds_work_under_another_encryption_key(old, moved):
    space = moved.make_space(window_size=4, provider=ok(moved.admin.get("/providers"))["data"][0]["slug"])
    old.model.answer = "A summary made after the move."
    space.append(*turns(6))
    assert "after the move" in eventually(lambda: space.context(wait=10)["summary"])["text"]
    assert old.model.requests[-1].headers["authorization"] == "Bearer sk-stand-in"


def test_an_artifact_that_is_deleted_during_a_backup_leaves_the_disk_after_it(old, settings):
    settings.DATA_DIR = old.data_dir
    ok(old.busy.put("/artifacts/held", content=b"held"))
    with removals_held():
        [path] = [file for file in old.data_dir.glob("artifacts/*/*/*") if file.read_bytes() == b"held"]
        ok(old.busy.delete("/artifacts/held"))
        assert old.busy.get("/artifacts/held").status_code == 404 and path.exists()
    eventually(lambda: not path.exists())


def test_restore_refuses_a_running_server(old, moved):
    for server in (old, moved):
        done = server.run("restore", old.backup, "--replace", check=False)
        assert done.returncode == 1 and "Stop it" in done.stderr


def test_restore_overwrites_only_when_told_and_the_cache_then_serves_nothing_newer(old, moved, tmp_path):
    space = replace(old.space, server=moved)
    moved.run("backup", tmp_path / "from-postgresql.zip")
    before = space.context()
    space.append({"role": "assistant", "content": "Said after the backup."})
    assert space.context() == space.context() != before
    moved.kill()
    assert "--replace" in moved.run("restore", tmp_path / "from-postgresql.zip", check=False).stderr
    moved.run("restore", tmp_path / "from-postgresql.zip", "--replace")
    moved.start()
    assert space.context() == before


def test_a_damaged_backup_changes_nothing_and_a_new_key_opens_the_secrets(old, tmp_path):
    damaged, before = tmp_path / "damaged.zip", old.busy.log()
    with zipfile.ZipFile(old.backup) as archive:
        at = archive.getinfo("tables/conversations_message.jsonl").header_offset + 200
    whole = old.backup.read_bytes()
    damaged.write_bytes(whole[:at] + bytes(8) + whole[at + 8 :])
    old.kill()
    assert "is damaged" in old.run("restore", damaged, "--replace", check=False).stderr

    key = (old.data_dir / "encryption-key").read_text()
    old.run("rotate_key")
    assert key not in (old.data_dir / "encryption-key").read_text()
    old.start()
    assert old.busy.log() == before
    old.model.requests.clear()
    old.space.append(*turns(6))
    assert eventually(lambda: old.model.requests)[0].headers["authorization"] == "Bearer sk-stand-in"
