"""The conversation and administration calls on small and large inputs: `python -m benchmarks.calls`.

Each time is the median, in milliseconds, of calls made one after another over HTTP.
"""

import itertools
import json
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "client"))

from benchmarks.seeding import seed
from benchmarks.wrk import message, text
from memspace import Memspace
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import ok, unique, user

LONG = 100_000


def timed(call, before=lambda: None, times=9):
    durations = []
    for _ in range(times):
        before()
        started = time.perf_counter()
        call()
        durations.append(1000 * (time.perf_counter() - started))
    return statistics.median(durations)


def on_a_conversation(space):
    """With folding on, and every fold done."""
    seqs = itertools.count(3)
    client = Memspace(space.server.url, space.key, space=space.slug).conversation(**space.scope)

    def append():
        return space.append(message(1))

    def settle():
        return space.context(wait=60)

    def calling(method, path, **params):
        return lambda: space.request(method, path, params=params).raise_for_status()

    settle()
    return {
        "Append": timed(append),
        "Context after an append": timed(calling("GET", "/context"), append),
        "The same with max_tokens=1000": timed(calling("GET", "/context", max_tokens=1000), append),
        "The same as text": timed(calling("GET", "/context", format="text"), append),
        "Append, by the client": timed(lambda: client.append(message(1))),
        "Context, by the client": timed(client.context, append),
        "Log, newest 30": timed(calling("GET", "/messages", order="desc", limit=30)),
        "Load": timed(calling("GET", "/conversation")),
        "Pop": timed(calling("DELETE", "/messages/last"), append),
        "Pin": timed(lambda: ok(space.put(f"/messages/{next(seqs)}/pin"))),
        "Redact": timed(lambda: ok(space.delete(f"/messages/{next(seqs)}")), settle),
        "Summarize now": timed(calling("POST", "/summarize"), settle),
        "List by flow": timed(
            lambda: ok(space.at(thread_id=None).get("/conversations", params={"limit": 1}))
        ),
        "Delete (once)": timed(calling("DELETE", "/conversation"), settle, times=1),
    }


def on_large_input(server, store):
    space = server.make_space(store=store, summarize=False)
    wide = server.make_space(store=store, summarize=False, window_basis="tokens", window_size=100_000)
    batch = json.dumps({"messages": [message(n) for n in range(1000)]})
    huge = json.dumps({"messages": [user(" ".join(text() for _ in range(20_000)))]})
    for _ in range(2):
        ok(wide.post("/messages", content=batch))
    big = space.at(thread_id="huge")
    return {
        "Append 1,000 messages": timed(lambda: ok(space.post("/messages", content=batch))),
        "Log, 1,000 messages": timed(lambda: space.get("/messages", params={"limit": 1000})),
        "Append an 8 MB message": timed(lambda: ok(big.post("/messages", content=huge)), times=3),
        "Context that clips it": timed(big.context, lambda: big.append(message(1)), times=5),
        "Context of 100,000 tokens, unchanged": timed(lambda: wide.get("/context")),
        "The same after an append": timed(lambda: wide.get("/context"), lambda: wide.append(message(1))),
        "Create a space": timed(lambda: ok(server.admin.post("/spaces", json={"slug": unique()}))),
        "Change a space": timed(lambda: space.configure(name=unique())),
        "Create a key": timed(lambda: server.make_key(spaces=[space.slug])),
        "List spaces": timed(lambda: ok(server.admin.get("/spaces"))),
    }


def measure(server, store):
    small, large = server.make_space(store=store), server.make_space(store=store)
    small.append(*map(message, range(30)))
    seed(server, large.slug, conversations=LONG if store != "redis" else LONG // 10, long=LONG)
    large = large.at(thread_id="long")
    ok(large.get("/search", params={"q": "parcel"}))  # or indexing would run beside the calls
    short, long = on_a_conversation(small), on_a_conversation(large)
    sized = {name: f"{short[name]:.1f} / {long[name]:.1f}" for name in short}
    return sized | {name: f"{ms:.1f}" for name, ms in on_large_input(server, store).items()}


def main():
    with Server() as server:
        columns = {"Embedded": measure(server, "both")}
    with Postgres(durable=True) as postgres, Redis() as redis, Server(postgres.url(), redis.url()) as server:
        columns |= {store: measure(server, store) for store in ("both", "redis")}
    print(f"| Call (30 / {LONG:,} messages) | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in columns["Embedded"]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
