"""Replays agent logs over HTTP on every store: `python -m benchmarks.replay LOGS.jsonl`.

Each message is appended by itself to a 1,000-token window, while the worker folds. Every context on the way
must be valid and gapless, and every log must read back as written.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.support.promises import assert_sound, omitted
from tests.support.server import Server
from tests.support.services import Postgres, Redis


def replay(space, numbered):
    number, messages = numbered
    conversation = space.at(thread_id=str(number))
    for count, message in enumerate(messages, 1):
        conversation.append(message)
        assert_sound(conversation.context(), messages[:count])
    settled = conversation.context(wait=60)
    assert_sound(settled, messages)
    assert not omitted(settled) - omitted(settled, "clipped"), settled["omitted"]
    assert json.dumps(conversation.messages()) == json.dumps(messages)
    return bool(settled["summary"])


def check(name, server, store, logs):
    space = server.make_space(store=store, window_basis="tokens", window_size=1000)
    with ThreadPoolExecutor(4) as pool:
        folded = sum(pool.map(partial(replay, space), enumerate(logs)))
    print(f"{name}: {len(logs)} logs, {sum(map(len, logs))} sound contexts, {folded} logs folded", flush=True)


def main():
    logs = [json.loads(line)["messages"] for line in Path(sys.argv[1]).read_text().splitlines()]
    with Server() as server:
        check("embedded", server, "both", logs)
    with Postgres() as postgres, Redis() as redis, Server(postgres.url(), redis.url()) as server:
        for store in ("postgres", "redis", "both"):
            check(store, server, store, logs)


if __name__ == "__main__":
    main()
