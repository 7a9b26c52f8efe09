"""Ranks facts, and writes the best of them within a budget."""

from collections import Counter
from functools import lru_cache
from math import log2

from conversations import tokens
from conversations.records import Fact

WORTH = {
    "id": 6.0,
    "link": 5.0,
    "email": 4.5,
    "phone": 4.5,
    "date": 5.5,
    "path": 4.0,
    "address": 3.5,
    "amount": 1.5,
    "time": 0.5,
    "number": -1.0,
}
STANDING = (0.0, 1.5, 3.0)
AGEING = 0.6
CROWDING = 0.3
FACTS_SHARE = 0.6  # of the summary's budget, at most
ESSENTIAL = 3.0
HEADINGS = 36  # tokens that the summary's message spends on saying what it is
MISSES = 12  # facts in a row that did not fit, after which the budget counts as spent


def select(facts: list[Fact], budget: int, shown: str = "") -> list[Fact]:
    """The best facts that `render` writes in `budget` tokens, less those that `shown` already holds."""
    chosen: list[int] = []
    labels: set[str] = set()
    room, misses = budget, 0
    for index in _ranked(facts):
        fact = facts[index]
        if fact.value in shown and _holds(shown, fact.value):
            continue
        cost = _cost(fact.value, fact.about)
        cost += 0 if fact.label in labels else _cost(fact.label, "") + 2
        if cost <= room:
            chosen.append(index)
            labels.add(fact.label)
            room, misses = room - cost, 0
        elif (misses := misses + 1) > MISSES or room < 2:
            break
    # Tokens can merge or split where the pieces meet, so the whole is counted too.
    while (over := tokens.count(render(kept := [facts[i] for i in sorted(chosen)])) - budget) > 0 and chosen:
        del chosen[-1 - over // 8 :]
    return kept


def render(facts: list[Fact]) -> str:
    """A line for each label: `flight_number: HAT017 HAT277`."""
    groups: dict[str, list[str]] = {}
    for fact in facts:
        groups.setdefault(fact.label, []).append(_item(fact.value, fact.about))
    return "\n".join(f"{label}: {_listed(items)}" for label, items in groups.items())


def prose_budget(summary_tokens: int, facts: list[Fact]) -> int:
    """What is left of the summary's budget once the facts have their share."""
    share = int(summary_tokens * FACTS_SHARE)
    needed = tokens.count(render(select(essential(facts), share)))
    return summary_tokens - (min(needed + HEADINGS, summary_tokens * 2 // 3) if needed else 0)


def essential(facts: list[Fact]) -> list[Fact]:
    """Those worth taking room from prose for: not every price, time and count that a tool listed."""
    return [fact for fact in facts if WORTH.get(fact.kind, 0) + STANDING[fact.standing] >= ESSENTIAL]


def _ranked(facts: list[Fact]) -> list[int]:
    newest = max((fact.seq for fact in facts), default=0)
    crowd = Counter(fact.label for fact in facts)
    scores = [
        WORTH.get(fact.kind, 0)
        + STANDING[fact.standing]
        + log2(fact.uses)
        - AGEING * log2(4 + newest - fact.seq)
        # One of three payment cards is likelier to be needed than one of a hundred catalogue items.
        - CROWDING * log2(crowd[fact.label])
        for fact in facts
    ]
    return sorted(range(len(facts)), key=scores.__getitem__, reverse=True)


@lru_cache(maxsize=8192)
def _cost(value: str, about: str) -> int:
    """With the separator, which is a token of its own between values that hold spaces."""
    item = _item(value, about)
    return tokens.count(" " + item) + (" " in item)


def _item(value: str, about: str) -> str:
    return f"{value} ({about})" if about else value


def _listed(items: list[str]) -> str:
    # A space costs no token of its own, and a semicolon does.
    return ("; " if " " in "".join(items) else " ").join(items)


def _holds(text: str, value: str) -> bool:
    """Whether `value` stands in `text` whole: 250 is not in 12500."""
    start = text.find(value)
    for _ in range(20):
        if start < 0:
            break
        edges = text[max(start - 1, 0) : start] + text[start + len(value) : start + len(value) + 1]
        if not any(edge.isascii() and (edge.isalnum() or edge == "_") for edge in edges):
            return True
        start = text.find(value, start + 1)
    return False
