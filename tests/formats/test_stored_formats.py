"""Opens what each release stored. If this fails, write a migration: do not record the files again."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.core.management import call_command

from tests.formats.record import ENV, SCOPE
from tests.support.server import Server
from tests.support.space import Space, ok, turns

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def recorded(release):
    return json.loads((release / "answers.json").read_text())


def only(actual, like):
    """`actual` without the fields that later versions have added."""
    if isinstance(actual, dict) and isinstance(like, dict):
        return {name: only(value, like[name]) for name, value in actual.items() if name in like}
    if isinstance(actual, list) and isinstance(like, list) and len(actual) == len(like):
        return [only(*pair) for pair in zip(actual, like, strict=True)]
    return actual


def check(server, release):
    space = Space(server, "kept", "both", {}, recorded(release)["key"])
    for call in recorded(release)["calls"]:
        answer = ok(space.request(call["method"], call["path"], params=call["params"]))
        assert only(answer, call["answer"]) == call["answer"], call["path"]
    assert ok(space.at(**SCOPE).get("/bindings/s1"))["chat_id"] == 7
    long = Space(server, "long", "both", {"flow_id": "flow-1", "thread_id": "thread-1"}, server.admin_key)
    assert "depot 17" in long.get("/search", params={"q": "parcel 17"}).text
    last_seq = space.at(**SCOPE).context()["last_seq"]
    assert space.at(**SCOPE).append(*turns(1))["first_seq"] == last_seq + 1
    assert "does not open" not in server.log()


def test_a_stored_database_is_migrated_and_reads_as_it_did(release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "memspace.sqlite3")) as database:
        database.executescript((release / "database.sql").read_text())
    with ZipFile(release / "backup.zip") as backup:
        backup.extractall(tmp_path, [name for name in backup.namelist() if name.startswith("artifacts/")])
    with Server(env=ENV, data_dir=tmp_path, only=["web"], workers=1) as server:
        check(server, release)
        server.run("backup", tmp_path / "today.zip")  # reads every column that the migrations name


def test_a_stored_backup_moves_to_postgresql_and_reads_as_it_did(release, postgres, redis_service):
    server = Server(postgres.new_database(), redis_service.new_database(), env=ENV, only=["web"], workers=1)
    server.run("restore", release / "backup.zip")
    with server:
        check(server, release)


def test_a_stored_export_is_imported_and_reads_as_it_did(release, embedded):
    slug = f"release-{release.name.replace('.', '-')}"
    embedded.run("memory", "import", release / "export.jsonl", "--space", slug)
    space = Space(embedded, slug, "both", SCOPE, embedded.admin_key)
    answers = {call["path"]: call["answer"] for call in recorded(release)["calls"]}
    assert only(space.log(), answers["/messages"]["data"]) == answers["/messages"]["data"]
    assert only(space.context(), answers["/context"]) == answers["/context"]
    assert ok(space.get("/conversation"))["state"] == answers["/conversation"]["state"]


@pytest.mark.django_db
def test_the_models_need_no_further_migration():
    call_command("makemigrations", "--check", "--dry-run")
