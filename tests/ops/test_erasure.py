"""An erased user is looked for in every table, every Redis key and every file."""

import contextlib

import psycopg
import pytest
import redis
from psycopg import sql

from tests.ops.stock import SETTINGS, stock
from tests.support.space import ok, unique

READ = {b"string": "GET", b"hash": "HGETALL", b"list": "LRANGE", b"zset": "ZRANGE", b"set": "SMEMBERS"}


def files(server):
    for path in [*server.data_dir.rglob("*"), server.log_path]:
        with contextlib.suppress(IsADirectoryError, FileNotFoundError):
            yield path.name, path.read_bytes()


def tables(server):
    with psycopg.connect(server.database_url) as database:
        for (table,) in database.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        ).fetchall():
            rows = database.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier(table)))
            yield table, repr(rows.fetchall()).encode()


def redis_keys(server):
    with redis.Redis.from_url(server.redis_url) as client:
        for key in client.scan_iter(count=1000):
            if command := READ.get(client.type(key)):
                value = client.execute_command(command, key, *((0, -1) if "RANGE" in command else ()))
                yield key.decode(), key + repr(value).encode()


def traces(server, marker):
    places = [files(server), *([tables(server), redis_keys(server)] if server.database_url else [])]
    return {name for place in places for name, content in place if marker.encode() in content}


@pytest.mark.parametrize("make_space", ["embedded", "redis", "both"], indirect=True)
def test_an_erased_user_leaves_no_trace_and_others_keep_everything(make_space):
    space = make_space(**SETTINGS)
    server, gone, kept = space.server, unique("gone").replace("-", ""), unique("kept")
    stock(space, gone)
    chat, _ = stock(space, kept)
    before = chat.context(), ok(chat.get("/conversation")), ok(chat.get("/artifacts"))
    assert len(traces(server, gone)) > 4

    body = {"user_id": gone, "partition": "tenant-1"}
    counted = ok(server.admin.post("/erasures", json=body | {"dry_run": True}))["spaces"][space.slug]
    job = ok(server.admin.post("/erasures", params={"wait": 60}, json=body))

    assert counted == {
        "conversations": 4,
        "shared_state": 1,
        "artifacts": 3,
        "runs": 1,
        "memory": 1,
        "bindings": 1,
    }
    assert counted.items() <= job.items() and job["status"] == "done"
    assert traces(server, gone) == set()
    assert (chat.context(), ok(chat.get("/conversation")), ok(chat.get("/artifacts"))) == before

    tenant = unique("tenant")
    space.at(tenant_id=tenant).append({"role": "user", "content": "Hello"}, state={"app:plan": "gold"})
    everything = {"json": {"all": True, "all_partitions": True}, "headers": {"Idempotency-Key": unique()}}
    ok(space.unscoped().post("/cleanup", params={"wait": 60}, **everything))
    if not server.database_url:  # other tests may have made it too large for a cleanup to rewrite
        server.run("memory", "compact")
    assert traces(server, kept) | traces(server, tenant) == set()
