"""What folding costs the appends, and how many folds one worker gets through."""

import time

from benchmarks.loads import Ours
from benchmarks.wrk import CONVERSATIONS, Row, median, message
from tests.support.space import ok
from tests.support.waiting import eventually

FOLDING = {"summarize": True, "window_size": 20}
SLOW_SECONDS, SLOW_CONVERSATIONS = 2, 600


def conversations(space):
    return ok(space.unscoped().get("/conversations", params={"limit": 1000}))["data"]


def unfolded(space):
    """The messages of the mean conversation that no segment covers yet."""
    return sum(each["last_seq"] - each["folded_seq"] for each in conversations(space)) / CONVERSATIONS


def settle(space):
    eventually(lambda: not any(each["fold_pending"] for each in conversations(space)), 600, 0.5)


def beside_appends(server, model, seconds, rounds):
    """Also the backlog, sampled through one long run."""
    on, off = Ours(server, provider=model.register(server, 0), **FOLDING).fill(), Ours(server).fill()
    with_folds, without, results = on.appends(), off.appends(), []
    for _ in range(rounds):
        with_folds.run(seconds)  # until the backlog is as it will stay
        folding = with_folds.run(seconds)
        settle(on.space)
        results.append((folding, without.run(seconds)))
    backlog = []
    for _ in range(15):
        with_folds.run(seconds)
        backlog.append(round(unfolded(on.space)))
    settle(on.space)
    ours, theirs = map(median, zip(*results, strict=True))
    note = f"Unfolded messages in the mean conversation, every {seconds} s of appends: {backlog}"
    return Row("Appends, folding on", "folding off", ours, theirs, 0.7), note


def with_a_slow_model(server, model):
    provider = model.register(server, SLOW_SECONDS)
    busy, quiet = (server.make_space(provider=provider, **FOLDING) for _ in range(2))
    batch = [message(n) for n in range(32)]
    started = time.monotonic()
    for number in range(SLOW_CONVERSATIONS):
        busy.at(thread_id=str(number)).append(*batch)
    asked, waiting = time.monotonic(), sum(each["fold_pending"] for each in conversations(busy))
    quiet.append(*batch)
    assert quiet.context(wait=60)["summary"]
    other = time.monotonic() - asked
    settle(busy)
    rate = SLOW_CONVERSATIONS / (time.monotonic() - started)
    assert all(each["folded_seq"] for each in conversations(busy))
    return (
        f"Folds with a {SLOW_SECONDS} s model: {rate:.1f} a second (goal 25). "
        f"With {waiting} of them waiting, another space's fold took {other:.1f} s."
    )
