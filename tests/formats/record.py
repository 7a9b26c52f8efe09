"""Records this version's stored formats: a database, a backup, an export, and what the API says of them.

    python -m tests.formats.record

Run it for each release. Keep the folders of earlier ones as they are: users have such files.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.server import SHARED_SECRETS, Server
from tests.support.space import ok, turns, user
from tests.support.waiting import eventually

CENTURY = 100 * 365 * 24 * 60 * 60
ENV = SHARED_SECRETS | {"MEMSPACE_RUN_IDLE_SECONDS": str(CENTURY)}
SCOPE = {"flow_id": "support", "thread_id": "42", "tenant_id": "acme", "user_id": "u1"}
NOT_OURS = ("auth_", "axes_", "django_", "sqlite_")
CALL = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": '{"order": "A-1047"}'}}
OPENING = [
    {"role": "system", "content": "You track parcels."},
    {"role": "user", "content": "Wo ist A-1047? \0 🙂", "z": 2**70, "a": None},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": '{"depot": "D-17"}'},
]


def stock(server):
    admin = server.admin
    ok(admin.post("/flows", json={"slug": "support"}))
    ok(
        admin.post(
            "/providers", json={"slug": "local", "base_url": "http://127.0.0.1:1/v1", "api_key": "sk-1"}
        )
    )
    ok(admin.patch("/providers/local", json={"is_default": False}))
    space = server.make_space(slug="kept", window_size=4, summary_tokens=60, partition_key="tenant_id")
    ok(admin.post("/agents", json={"slug": "helper", "flow": "support", "spaces": ["kept"]}))
    space = space.at(**SCOPE)
    space.append(*OPENING, state={"plan": "gold", "user:name": "Sam"})
    for start in range(1, 13, 3):
        ok(
            space.post(
                "/messages", json={"messages": turns(3, start)}, headers={"Idempotency-Key": f"k{start}"}
            )
        )
        eventually(lambda: not space.context(wait=30)["fold_pending"])
    ok(space.put("/messages/7/pin"))
    ok(space.delete("/messages/9"))
    ok(space.put("/artifacts/notes/a.txt", content=b'{"saved": true}'))
    ok(space.post("/cleanup", json={"scope": {"thread_id": "43"}}, params={"thread_id": None}))
    eventually(lambda: not space.context(wait=30)["fold_pending"])
    long = server.make_space(slug="long", summarize=False)
    long.append(*turns(64))
    ok(long.get("/search", params={"q": "parcel"}))  # long enough for its index to be saved
    return space.with_key(server.make_key(spaces=["kept"]))


def stock_workflows(space):
    """Returns the reads that show them."""
    run = ok(space.post("/runs", json={"context": {"userId": "u1"}}))["id"]
    made = ok(space.post(f"/runs/{run}/sessions", json={"name": "main", "persistent": True}))
    session = f"/runs/{run}/sessions/{made['id']}"
    ok(space.post(f"{session}/begin", json={}))
    ok(space.post(f"{session}/commit", json={"messages": [user("Plan the trip.")]}))
    ok(space.put("/bindings/s1", json={"chat_id": 7, "duration_minutes": CENTURY // 60}))
    address = {"memory_id": "profile", "type": "long_term"}
    ok(space.put("/memory", json=address | {"key": "seat", "value": {"row": 7}}))
    return [
        ("GET", f"/runs/{run}", {}),
        ("POST", f"{session}/begin", {}),
        ("GET", "/memory", address),
    ]


def observe(space, reads):
    for method, path, params in reads:
        answer = ok(space.request(method, path, params=params))
        if path == "/context":  # its wording is made at each read, and is free to change
            answer = {name: answer[name] for name in ("summary", "pinned", "recent", "omitted", "last_seq")}
        yield {"method": method, "path": path, "params": space.scope | params, "answer": answer}


def dump(database, target):
    with closing(sqlite3.connect(database)) as connection:
        tables = [
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        ours = [name for name in tables if not name.startswith(NOT_OURS)]
        empty = [name for name in ours if not connection.execute(f"SELECT 1 FROM {name}").fetchone()]
        assert not empty, f"Give these tables a row: {empty}"
        target.write_text("\n".join(connection.iterdump()) + "\n")


def main():
    with Server(env=ENV) as server:
        space = stock(server)
        outside = space.at(thread_id=None, flow_id=None)
        reads = [("GET", path, {}) for path in ("/messages", "/context", "/conversation", "/artifacts")]
        reads += [("GET", "/artifacts/notes/a.txt", {})]
        calls = [*observe(space, reads), *observe(outside, stock_workflows(outside))]
        folder = Path(__file__).parent / server.run("version").stdout.split()[1]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "answers.json").write_text(json.dumps({"key": space.key, "calls": calls}, indent=1) + "\n")
        server.stop()
        dump(server.data_dir / "memspace.sqlite3", folder / "database.sql")
        server.run("backup", folder / "backup.zip")
        server.run("memory", "export", "--space", "kept", "--output", folder / "export.jsonl")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
