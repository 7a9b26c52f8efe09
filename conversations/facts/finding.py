"""Gathers the facts of messages, each value once."""

from collections.abc import Iterable, Iterator
from itertools import islice

from conversations.facts import prose, structured
from conversations.facts.prose import Found
from conversations.records import Fact
from conversations.shapes import Reading

MAX_PER_MESSAGE = 4000

LISTED, SAID, GIVEN = range(3)


def extract(readings: Iterable[tuple[int, Reading]]) -> list[Fact]:
    return merge(_of_message(seq, reading) for seq, reading in readings)


def merge(groups: Iterable[Iterable[Fact]]) -> list[Fact]:
    """One fact for each value, in the order first seen. The arguments are left as they are."""
    merged: dict[tuple[str, ...], Fact] = {}
    for group in groups:
        for fact in group:
            key = _identity(fact)
            known = merged.get(key)
            merged[key] = _joined(known, fact, known.uses + fact.uses) if known else fact
    return list(merged.values())


def _identity(fact: Fact) -> tuple[str, ...]:
    # An id is the same thing wherever it appears. Two equal prices are not.
    return (fact.value, fact.label, fact.about) if fact.kind in ("amount", "number") else (fact.value,)


def _joined(old: Fact, new: Fact, uses: int) -> Fact:
    named = max(old, new, key=lambda fact: (fact.keyed, fact.label != fact.kind, fact.standing))
    seq, standing = max(old.seq, new.seq), max(old.standing, new.standing)
    return Fact(named.label, old.value, seq, uses, named.kind, standing, named.keyed, named.about)


def _of_message(seq: int, reading: Reading) -> Iterable[Fact]:
    facts: dict[tuple[str, ...], Fact] = {}
    for standing, found in islice(_found_in(reading), MAX_PER_MESSAGE):
        fact = Fact(found.label, found.value, seq, 1, found.kind, standing, found.keyed, found.about)
        key = _identity(fact)
        facts[key] = _joined(facts[key], fact, 1) if key in facts else fact
    return facts.values()


def _found_in(reading: Reading) -> Iterator[tuple[int, Found]]:
    if reading.role in ("reasoning", "event"):
        return
    sources = [(SAID if reading.role == "assistant" else GIVEN, reading.text, "")]
    sources += [(GIVEN, call.arguments, "") for call in reading.calls]
    sources += [(LISTED, result.text, result.name) for result in reading.results]
    room = 4 * prose.MAX_TEXT
    for standing, text, name in sources:
        if text and room > 0:
            room -= min(len(text), prose.MAX_TEXT)
            label = structured.NOT_LABEL.sub("", name[: prose.MAX_LABEL])
            yield from ((standing, found) for found in structured.find(text, label))
