"""Cleanup, import and export at size: `python -m benchmarks.cleanup`.

Cleanup goes through the API while a client appends to another flow of the same space, one call after another.
Import and export run as commands with no worker beside them, so folding is not in their times.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.seeding import seed
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import ok, unique, user

STORES = ("embedded", "both", "redis")
TEXT = "the order was sent to a depot and we will check its invoice before any refund is paid on Monday"


def server_for(store, stack, **options):
    if store == "embedded":
        return stack.enter_context(Server(**options))
    postgres, redis = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
    return stack.enter_context(Server(postgres.new_database(), redis.new_database(), **options))


def keep_appending(space, stop, times):
    while not stop.is_set():
        start = time.perf_counter()
        space.at(flow_id="live", thread_id=str(len(times) % 200)).append(user("x" * 370))
        times.append((time.perf_counter() - start) * 1000)


def clean(server, store, conversations):
    space = server.make_space(store=store, summarize=False)
    seed(server, space.slug, conversations)
    stop, times, start = threading.Event(), [], time.perf_counter()
    job = ok(space.unscoped().post("/cleanup", params={"wait": 0}, json={"all": True}))
    appender = threading.Thread(target=keep_appending, args=(space, stop, times))
    appender.start()
    while job["status"] == "running":
        job = ok(space.unscoped().get(f"/cleanup/{job['id']}", params={"wait": 60}))
    elapsed = time.perf_counter() - start
    stop.set()
    appender.join()
    left = ok(space.unscoped().get("/conversations", params={"limit": 1000}))["data"]
    assert job["conversations"] == conversations and sum(each["last_seq"] for each in left) == len(times)
    times.sort()
    waits = f"{median(times):.0f} / {times[len(times) * 99 // 100]:.0f} / {times[-1]:.0f}"
    return f"{elapsed:.1f} | {len(times):,} | {waits}"


def write_chat_log(path, messages, length):
    chance, words = random.Random(0), TEXT.split()
    with path.open("w") as file:
        for number in range(messages // length):
            said = [
                {"role": ("user", "assistant")[index % 2], "content": " ".join(chance.choices(words, k=80))}
                for index in range(length)
            ]
            print(json.dumps({"id": number, "flow_id": "f", "messages": said}), file=file)


def command(server, *arguments):
    """Seconds, processor seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*server.program, "memory", *map(str, arguments)], env=server.env, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    elapsed, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{elapsed:.1f} / {processor:.1f} / {usage.ru_maxrss // 1024}"


def transfer(server, store, log):
    space, export = server.make_space(store=store), log.with_name(unique("export"))
    cells = [
        command(server, "import", log, "--space", space.slug),
        command(server, "export", "--space", space.slug, "-o", export),
        command(server, "import", export, "--space", unique("copy")),
    ]
    export.unlink()
    return " | ".join(cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100_000, help="to clean up; 0 leaves that out")
    parser.add_argument("--messages", type=int, default=1_000_000, help="to import; 0 leaves that out")
    parser.add_argument("--length", type=int, default=20, help="the messages of each imported conversation")
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    options = parser.parse_args()
    if options.conversations:
        print(f"Cleaning {options.conversations:,} conversations of four messages\n")
        print("| Store | Seconds | Appends meanwhile | Their ms: median / p99 / worst |\n|---|---|---|---|")
        for name in options.stores:
            with ExitStack() as stack:
                row = clean(server_for(name, stack), name.replace("embedded", "both"), options.conversations)
                print(f"| {name} | {row} |", flush=True)
    if options.messages:
        print(f"\n{options.messages:,} messages of 400 bytes: seconds / processor seconds / peak MB\n")
        print("| Store | Import a chat log | Export | Import the export |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            write_chat_log(log := Path(folder, "log.jsonl"), options.messages, options.length)
            for name in options.stores:
                with ExitStack() as stack:
                    server = server_for(name, stack, only=["web"], workers=1)
                    print(
                        f"| {name} | {transfer(server, name.replace('embedded', 'both'), log)} |", flush=True
                    )


if __name__ == "__main__":
    main()
