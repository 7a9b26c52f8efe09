"""How long a search of a long conversation takes: `python -m benchmarks.search DATA_FOLDER`.

The conversation is QMSum's meetings, repeated, and the queries are its questions. Times are milliseconds
over HTTP, from one client to one web worker.
"""

import argparse
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks.recall import meetings
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import ok, turns, user

STORES = ("embedded", "postgres", "both", "redis")
IDLE = 20  # seconds that a conversation is left alone, to be indexed ahead


def timed(space, q):
    start = time.perf_counter()
    response = space.get("/search", params={"q": q})
    elapsed = (time.perf_counter() - start) * 1000
    assert ok(response)["data"], q
    return elapsed


def after(action, space, questions):
    times = []
    for q in questions:
        action()
        times.append(timed(space, q))
    return f"{median(times):.0f} / {quantiles(times, n=20, method='inclusive')[-1]:.0f}"


def load(space, messages):
    for start in range(0, len(messages), 1000):
        space.append(*messages[start : start + 1000])
    return space


def pop(space):
    space.append(user("Never mind."))
    ok(space.delete("/messages/last"))


def fold(space):
    space.append(*turns(3))
    ok(space.post("/summarize", params={"wait": 60}))


def measure(server, store, messages, questions):
    """No fold is due while it loads, so that the summarizer does not compete with the searches."""
    space = server.make_space(store=store, summarize=False)
    small = load(space.at(thread_id="small"), messages[:600])
    yield "First search of a process (loads numpy), 600 messages", f"{timed(small, questions[0]):.0f}"
    yield "600 messages", after(lambda: None, small, questions)
    yield "First search, straight after loading", f"{timed(load(space, messages), questions[0]):.0f}"
    rested = load(space.at(thread_id="rested"), messages)
    time.sleep(IDLE)
    yield f"First search, {IDLE} s after loading", f"{timed(rested, questions[0]):.0f}"
    ok(rested.delete("/conversation"))
    yield "Later searches", after(lambda: None, space, questions)
    yield (
        "A query of 200 words",
        after(lambda: None, space, [" ".join(questions[n:][:15]) for n in range(20)]),
    )
    yield "After an append", after(lambda: space.append(user("One more thing.")), space, questions)
    yield "After an append and a pop", after(lambda: pop(space), space, questions[:20])
    server.stop()
    server.start()
    timed(small, questions[0])
    yield "In a process that has not seen the conversation", f"{timed(space, questions[1]):.0f}"
    space.configure(summarize=True)
    time.sleep(1)
    while space.context(wait=60)["fold_pending"]:
        time.sleep(1)
    yield "After a fold", after(lambda: fold(space), space, questions[:20])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds qmsum/")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    options = parser.parse_args()
    samples = list(meetings(options.data))
    lines = islice(cycle(line for sample in samples for line in sample.lines), options.messages)
    roles = cycle(("user", "assistant"))
    messages = [{"role": next(roles), "name": name, "content": text} for name, text in lines]
    questions = [question for sample in samples for question, _ in sample.questions]
    rows = {}
    for store in options.stores:
        with ExitStack() as stack:
            services = () if store == "embedded" else (Postgres(durable=True), Redis())
            urls = [stack.enter_context(service).new_database() for service in services]
            server = stack.enter_context(Server(*urls, workers=1))
            for case, figure in measure(server, store if urls else "postgres", messages, questions):
                rows.setdefault(case, []).append(figure)
    print(f"| {options.messages:,} messages, ms (median / 95th percentile) | {' | '.join(options.stores)} |")
    print("|---" * (len(options.stores) + 1) + "|")
    for case, figures in rows.items():
        print(f"| {case} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
