"""Whether a context keeps the ids that its agent needs: `python -m benchmarks.identifiers LOGS`.

Replays agent logs through the API. Before each tool call that follows a long history, it reads the context
and looks there for the call's string arguments that had appeared earlier.
"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from conversations import shapes
from conversations.shapes import Message
from tests.support.model import ModelServer
from tests.support.server import Server
from tests.support.space import Space

SETTINGS = {"window_basis": "tokens", "window_size": 1000, "summary_tokens": 500}
BUDGET = 1500
SAYS_NOTHING = "The conversation went on."


class Probe(NamedTuple):
    position: int  # of the message that makes the call
    wanted: list[str]


def load(path: Path) -> list[list[Message]]:
    files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines() if line.strip()]
    return [[message for message in row["messages"] if message["role"] != "system"] for row in rows]


def probes(log: list[Message]) -> Iterator[Probe]:
    history, size = "", 0
    for position, message in enumerate(log):
        reading = shapes.read(message)
        given = [value for call in reading.calls for value in strings(json.loads(call.arguments))]
        wanted = [value for value in dict.fromkeys(given) if is_identifier(value) and value in history]
        if wanted and size > BUDGET:
            yield Probe(position, wanted)
        history += "\n" + reading.full_text()
        size += reading.count_tokens()


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def is_identifier(value: str) -> bool:
    return len(value) >= 5 and " " not in value and any(character.isdigit() for character in value)


def found(probe: Probe, messages: list[Message]) -> int:
    readings = [shapes.read(message) for message in messages]
    assert sum(reading.count_tokens() for reading in readings) <= BUDGET
    text = "\n".join(reading.full_text() for reading in readings)
    return sum(value in text for value in probe.wanted)


def trimmed(log: list[Message]) -> int:
    """The baseline: the newest whole messages that fit the same budget."""
    sizes, hits = [shapes.read(message).count_tokens() for message in log], 0
    for probe in probes(log):
        start = next(
            start for start in range(probe.position + 1) if sum(sizes[start : probe.position]) <= BUDGET
        )
        hits += found(probe, log[start : probe.position])
    return hits


def replayed(space: Space, wait: int, number: int, log: list[Message]) -> int:
    """Like an agent, it writes each message by itself, and reads the context before each of its replies."""
    conversation, hits = space.at(thread_id=f"{wait}-{number}"), 0
    asked = {probe.position: probe for probe in probes(log)}
    for position, message in enumerate(log[: max(asked, default=-1) + 1]):
        if message["role"] == "assistant":
            context = conversation.context(max_tokens=BUDGET, wait=wait or None)
            hits += found(asked[position], context["messages"]) if position in asked else 0
        conversation.append(message)
    return hits


def report(logs: list[list[Message]]) -> None:
    total = sum(len(probe.wanted) for log in logs for probe in probes(log))
    baseline = sum(map(trimmed, logs))
    print("| Summarizer | Read | Identifiers | Memspace | Trimming |")
    print("|---" * 5 + "|")
    with Server() as server, ModelServer() as models, ThreadPoolExecutor(4) as pool:
        model = models.new_model()
        model.answer = SAYS_NOTHING
        for name, provider in ("built-in", None), ("a model that says nothing", model.register(server)):
            space = server.make_space(provider=provider, **SETTINGS)
            for wait in (60, 0):
                hits = sum(pool.map(partial(replayed, space, wait), range(len(logs)), logs))
                read = "with wait" if wait else "at once"
                print(
                    f"| {name} | {read} | {total} | {hits / total:.1%} | {baseline / total:.1%} |", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help='a JSONL file of {"messages": [...]}, or a folder of them')
    report(load(parser.parse_args().logs))


if __name__ == "__main__":
    main()
