import itertools
import random
from datetime import UTC, datetime

import pytest

from memspace.adapters._history import count_stored
from memspace.types import Entry

IDS = itertools.count(1)


def message(role, content, **more):
    return {"role": role, "content": content, "origin": {"id": f"id-{next(IDS)}"}, **more}


def new_turn(chance):
    """Few words, so that turns often repeat each other."""
    work = [message("assistant", "", tool_calls=[{"id": "c"}]), message("tool", "found")] * chance.randrange(
        2
    )
    return [message("user", chance.choice(["yes", "no"])), *work, message("assistant", chance.choice("AB"))]


def resent(log, chance):
    """What a caller may send of the history: none, all, its end, or its words without ids or tool calls."""
    spoken = [message(m["role"], m["content"]) for m in log if m["role"] != "tool" and "tool_calls" not in m]
    return chance.choice([[], log, log[-chance.randint(1, 6) :], spoken, spoken[-2:]])


@pytest.mark.parametrize("seed", range(5))
def test_whatever_part_of_the_history_is_resent_each_message_is_stored_once(seed):
    def record(messages):
        tail = [Entry(seq, 1, stored, 1, datetime.now(UTC)) for seq, stored in enumerate(log, 1)]
        log.extend(messages[count_stored(messages, tail) :])

    chance, log, said = random.Random(seed), [], []
    for _ in range(40):
        history, turn = resent(log, chance), new_turn(chance)
        for end in range(1, len(turn) + 1):
            for _ in range(chance.randint(1, 2)):  # a step may be retried
                record([*history, *turn[:end]])
        said += turn
    assert log == said
