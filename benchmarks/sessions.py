"""State, artifacts, runs, memory and bindings at 10 and at 100,000 entries, and a 1 GB artifact.

    python -m benchmarks.sessions [--entries N] [--megabytes N] [--only calls|transfer]

Each size gets a server and a database of its own, holding that many of everything: conversations, messages in
one of them and in a run's session, artifacts in its folder, versions of one artifact, runs, sessions in the
run, keys in each memory, and bindings. One client calls both servers in turn, so noise falls on both alike.
"""

import argparse
import hashlib
import http.client
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from rich.console import Console
from rich.table import Table

from benchmarks.seeding import seed
from tests.support.server import ROOT, Server
from tests.support.services import Postgres, Redis
from tests.support.space import Space, ok, turns

FEW, ROUNDS, MEGABYTE = 10, 60, 2**20
NOTES = {"memory_id": "notes", "type": "long_term"}

Request = tuple[str, str, dict[str, Any], Any]  # method, path, query, body


class Subject:
    """A filled space, and one connection to it."""

    def __init__(self, server: Server, entries: int) -> None:
        self.space, self.entries = server.make_space(summarize=False), entries
        self.run = ok(self.space.post("/runs"))["id"]
        session = ok(self.space.post(f"/runs/{self.run}/sessions", json={"name": "main"}))["id"]
        self.session = f"/runs/{self.run}/sessions/{session}"
        for start in range(0, entries, 1000):
            batch = turns(min(entries - start, 1000) // 2, start)
            self.space.append(*batch, state={"step": start})
            ok(self.space.post(f"{self.session}/commit", json={"messages": batch}))
        ok(self.space.put("/artifacts/versioned", content=b"x" * 1000))
        ok(self.space.put("/memory", json=NOTES | {"key": "first", "value": {"a": 1}}))
        ok(
            self.space.put(
                "/memory", json={"memory_id": "notes", "run_id": self.run, "key": "first", "value": 1}
            )
        )
        ok(self.space.put("/bindings/first", json={"chat_id": "chat"}))
        seed(server, self.space.slug, conversations=entries, messages=2)
        seeding = [sys.executable, "-m", "benchmarks.sessions_seed", str(entries)]
        subprocess.run(seeding, env=server.env, cwd=ROOT, check=True)
        self.connection = connect(self.space)

    def send(self, method: str, path: str, query: dict[str, Any], body: Any) -> bytes:
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        answer = request(self.connection, self.space, method, path, query, content)
        data = answer.read()
        assert answer.status < 300, (path, answer.status, data)
        return data

    def small_run(self) -> str:
        run = json.loads(self.send("POST", "/runs", {}, None))["id"]
        session = json.loads(self.send("POST", f"/runs/{run}/sessions", {}, {"name": "main"}))["id"]
        self.send("POST", f"/runs/{run}/sessions/{session}/commit", {}, {"messages": turns(2)})
        return str(run)

    def fresh(self, path: str, n: int) -> dict[str, Any]:
        self.send("POST", "/conversation", scope := {"thread_id": f"{path}-{n}"}, None)
        return scope


CALLS: dict[str, Callable[[Subject, int], Request]] = {
    "Load a conversation": lambda s, n: ("GET", "/conversation", {}, None),
    "Create one": lambda s, n: ("POST", "/conversation", {"thread_id": f"new-{n}"}, None),
    "Change its state": lambda s, n: ("PATCH", "/conversation/state", {}, {"step": n, "app:step": n}),
    "Read shared state": lambda s, n: ("GET", "/state", {}, None),
    "Fork at message 10": lambda s, n: (
        *("POST", "/conversation/fork", {}),
        {"scope": {"thread_id": f"fork-{n}"}, "at_seq": FEW},
    ),
    "End one": lambda s, n: ("POST", "/conversation/end", {}, None),
    "Delete a small one": lambda s, n: ("DELETE", "/conversation", s.fresh("doomed", n), None),
    "List 5 artifacts": lambda s, n: ("GET", "/artifacts", {"limit": 5}, None),
    "Read an artifact": lambda s, n: ("GET", "/artifacts/versioned", {"version": 0}, None),
    "Save a version": lambda s, n: ("PUT", "/artifacts/versioned", {}, b"x" * 1000),
    "Read the newest": lambda s, n: ("GET", "/artifacts/versioned", {}, None),
    "Save a new artifact": lambda s, n: ("PUT", f"/artifacts/new-{n}", {}, b"x" * 1000),
    "Delete an artifact": lambda s, n: ("DELETE", f"/artifacts/new-{n}", {}, None),
    "List 10 keys": lambda s, n: ("GET", "/memory", NOTES, None),
    "Read a key": lambda s, n: ("GET", "/memory", NOTES | {"key": "first"}, None),
    "Read a run's key": lambda s, n: (
        *("GET", "/memory"),
        {"memory_id": "notes", "run_id": s.run, "key": "first"},
        None,
    ),
    "Write a key": lambda s, n: ("PUT", "/memory", {}, NOTES | {"key": f"new-{n}", "value": n}),
    "Merge into a key": lambda s, n: (
        "PUT",
        "/memory",
        {},
        NOTES | {"key": "first", "value": {"n": n}, "merge": True},
    ),
    "Delete a key": lambda s, n: ("DELETE", "/memory", NOTES | {"key": f"new-{n}", "user_id": "ada"}, None),
    "Store a binding": lambda s, n: ("PUT", f"/bindings/new-{n}", {}, {"chat_id": "chat"}),
    "Renew a binding": lambda s, n: ("GET", "/bindings/first", {}, None),
    "Delete a binding": lambda s, n: ("DELETE", f"/bindings/new-{n}", {}, None),
    "Start a run": lambda s, n: ("POST", "/runs", {}, {"context": {"userId": n}}),
    "Read a run": lambda s, n: ("GET", f"/runs/{s.run}", {}, None),
    "Pick a session": lambda s, n: ("POST", f"/runs/{s.run}/sessions", {}, {"name": f"new-{n}"}),
    "Commit a turn": lambda s, n: ("POST", f"{s.session}/commit", {}, {"messages": turns(1, n)}),
    "Begin": lambda s, n: ("POST", f"{s.session}/begin", {}, {"provider": "openai"}),
    "Fork a small run": lambda s, n: ("POST", f"/runs/{s.small_run()}/fork", {}, None),
    "Restart a small run": lambda s, n: ("POST", f"/runs/{s.small_run()}/restart", {}, None),
    "Finish a small run": lambda s, n: ("POST", f"/runs/{s.small_run()}/finish", {}, None),
}
# Each of these handles every entry, and is timed once.
WHOLE: dict[str, Callable[[Subject, int], Request]] = {
    "Fork all messages": lambda s, n: ("POST", "/conversation/fork", {}, {"scope": {"thread_id": "whole"}}),
    "List all versions": lambda s, n: ("GET", "/artifacts", {"name": "versioned"}, None),
    "Fork the large run": lambda s, n: ("POST", f"/runs/{s.run}/fork", {}, None),
    "Finish the large run": lambda s, n: ("POST", f"/runs/{s.run}/finish", {}, None),
    "Delete all keys": lambda s, n: ("DELETE", "/memory", NOTES, None),
}


def connect(space: Space) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(urlsplit(space.url).netloc, timeout=600)


def request(
    connection: http.client.HTTPConnection,
    space: Space,
    method: str,
    path: str,
    query: dict[str, Any],
    body: Any,
) -> http.client.HTTPResponse:
    target = f"{urlsplit(space.url).path}{path}?{urlencode(space.scope | query)}"
    connection.request(method, target, body, {"Authorization": f"Bearer {space.key}"})
    return connection.getresponse()


def median_ms(subjects: list[Subject], call: Callable[[Subject, int], Request], rounds: int) -> list[float]:
    times: list[list[float]] = [[] for _ in subjects]
    for subject in subjects:
        subject.connection.close()  # the server may have dropped it as idle
    for n in range(rounds):
        for subject, taken in zip(subjects, times, strict=True):
            prepared, began = call(subject, n), time.perf_counter()
            subject.send(*prepared)
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken) * 1000 for taken in times]


def time_calls(entries: int) -> Table:
    results: dict[str, list[float]] = {name: [] for name in CALLS | WHOLE}
    with Postgres(durable=True) as postgres, Redis() as redis:
        for urls in (lambda: (), lambda: (postgres.new_database(), redis.new_database())):
            with ExitStack() as stack:
                servers = [stack.enter_context(Server(*urls(), only=["web"], workers=1)) for _ in range(2)]
                subjects = [
                    Subject(server, count) for server, count in zip(servers, (FEW, entries), strict=True)
                ]
                for name, call in (CALLS | WHOLE).items():
                    results[name] += median_ms(subjects, call, ROUNDS if name in CALLS else 1)
    columns = [f"{name}\n{count:,}" for name in ("Embedded", "PostgreSQL") for count in (FEW, entries)]
    table = Table("Call", *columns, title=f"Milliseconds by number of entries, median of {ROUNDS}")
    for name, figures in results.items():
        table.add_row(name, *(f"{figure:,.1f}" for figure in figures), end_section=name == [*CALLS][-1])
    return table


def resident_mb(pid: int) -> float:
    """Of a process and all below it."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    below = sum(resident_mb(int(child)) for child in " ".join(lists).split())
    return pages * os.sysconf("SC_PAGE_SIZE") / MEGABYTE + below


def watched(server: Server, work: Callable[[], None]) -> tuple[float, float]:
    """The seconds that `work` took, and the most that the server's memory grew meanwhile."""
    samples, done = [resident_mb(server.process.pid)], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(resident_mb(server.process.pid))

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    work()
    done.set()
    return time.perf_counter() - began, max(samples) - samples[0]


def time_transfer(megabytes: int) -> Table:
    block, sent = os.urandom(MEGABYTE), hashlib.sha256()

    def blocks() -> Iterator[bytes]:
        for _ in range(megabytes):
            sent.update(block)
            yield block

    def upload() -> None:
        assert request(connection, space, "PUT", "/artifacts/large", {}, blocks()).read()

    def download(slow_blocks: int) -> None:
        answer, received = request(connection, space, "GET", "/artifacts/large", {}, None), hashlib.sha256()
        while data := answer.read(MEGABYTE):
            received.update(data)
            time.sleep(1 if (slow_blocks := slow_blocks - 1) >= 0 else 0)
        assert received.digest() == sent.digest()

    steps = {
        "Upload": upload,
        "Download": lambda: download(0),
        "Download, 10 s at 1 MB/s": lambda: download(10),
    }
    table = Table(
        "Local storage", "Seconds", "Server's growth, MB", title=f"One artifact of {megabytes:,} MB"
    )
    with (
        Server(only=["web"], workers=1) as server,
        closing(connect(space := server.make_space())) as connection,
    ):
        ok(space.put("/artifacts/warm", content=block))
        for name, step in steps.items():
            table.add_row(name, *(f"{figure:.1f}" for figure in watched(server, step)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--only", choices=["calls", "transfer"])
    options = parser.parse_args()
    if options.only != "calls":
        Console().print(time_transfer(options.megabytes))
    if options.only != "transfer":
        Console().print(time_calls(options.entries))


if __name__ == "__main__":
    main()
