"""Memspace beside its peers, in one run: `python -m benchmarks.peers PEER_URL`.

PEER_URL is a running agent-memory-server on this machine, with two workers. The library peers come from PyPI
with the `test` extra. It needs wrk and Linux, and starts its own PostgreSQL (with fsync) and Redis.
"""

import argparse
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import folds
from benchmarks.loads import Ours, Peer
from benchmarks.model import StandIn
from benchmarks.seeding import seed
from benchmarks.wrk import Row, alternate
from tests.support.server import Server
from tests.support.services import Postgres, Redis

PARTS = ("peer", "folds", "length", "adapters", "count", "embedded")
PEER = "agent-memory-server"


def show(row):
    ours, theirs = (
        f"{f.rate:,.0f} ({f.best:,.0f}), {f.p50_ms:.1f} / {f.p99_ms:.1f}" for f in (row.ours, row.theirs)
    )
    goal = f"{row.goal}×" if row.goal else "none"
    print(f"| {row.measure} | {ours} | {row.peer} | {theirs} | {row.ratio:.2f}× | {goal} |", flush=True)


def compare(name, ours, other, theirs, goals, options):
    """`goals` names the loads to run on both."""
    for load, goal in goals.items():
        figures = alternate(
            [getattr(side, load)() for side in (ours, theirs)], options.seconds, options.rounds
        )
        show(Row(f"{load.capitalize()}{name}", other, *figures, goal))


def workers_memory(url):
    """The resident megabytes of the two largest processes that hold the port."""
    listening = subprocess.check_output(["ss", "-Htlnp", f"sport = :{urlsplit(url).port}"], text=True)
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in set(re.findall(r"pid=(\d+)", listening)))
    return sum(sorted(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) for status in statuses)[-2:]) // 1024


def long_conversations(server, options):
    """Twenty conversations on each side, because 200 of 100,000 messages would take an hour to store."""
    long, short = Ours(server, conversations=20), Ours(server, conversations=20)
    long.fill(100_000), short.fill()
    goals = {"reads": 0.8, "mixed": 0.8, "appends": 0.8}
    compare(" at 100,000 messages", long, "30 messages", short, goals, options)


def many_conversations(postgres, redis, few, options):
    with Server(postgres.new_database(), redis.new_database()) as server:
        many = Ours(server)
        seed(server, many.space.slug, conversations=options.conversations, messages=2)
        goals = {"reads": 0.8, "mixed": 0.8, "appends": 0.8}
        compare(f" among {options.conversations:,}", many.fill(), "200", Ours(few).fill(), goals, options)


def beside_the_peer(server, peer, options):
    compare("", Ours(server).fill(), PEER, peer, {"reads": 3, "appends": 2.5, "mixed": None}, options)
    print(f"Two web workers hold {workers_memory(server.url)} MB, and the peer's {workers_memory(peer.url)}.")


def folding(server, options):
    with StandIn() as model:
        row, note = folds.beside_appends(server, model, options.seconds, options.rounds)
        show(row)
        print(note, folds.with_a_slow_model(server, model), sep="\n", flush=True)


def production(peer, options):
    with (
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Server(postgres.new_database(), redis.new_database()) as server,
    ):
        if "peer" in options.only:
            beside_the_peer(server, peer, options)
        if "folds" in options.only:
            folding(server, options)
        if "adapters" in options.only:
            from benchmarks import adapters  # noqa: PLC0415 - the frameworks take seconds to load

            for row in adapters.measure(server.url, server.admin_key, postgres.new_database()):
                show(row)
        if "count" in options.only:
            many_conversations(postgres, redis, server, options)
        if "length" in options.only:
            long_conversations(server, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_url")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--conversations", type=int, default=1_000_000)
    options = parser.parse_args()
    peer = Peer(options.peer_url)
    print("| Measure | Ours | Against | Theirs | Ratio | Goal |\n|---|---|---|---|---|---|")
    if set(options.only) - {"embedded"}:
        production(peer, options)
    if "embedded" in options.only:
        with Server() as server:
            goals = {"reads": 2, "appends": 1, "mixed": None}
            compare(", embedded", Ours(server).fill(), PEER, peer, goals, options)


if __name__ == "__main__":
    main()
