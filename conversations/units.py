"""Groups messages into units: the pieces that a fold or a window may not cut through."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from conversations.records import Entry


class Unit(msgspec.Struct, gc=False):
    """A plain message, or an assistant's reasoning and calls with the results that answer them."""

    entries: Sequence[Entry]
    results: Sequence[Entry] = ()
    strays: Sequence[Entry] = ()  # results that answer no open call
    dangling: Sequence[Entry] = ()  # reasoning that nothing follows
    missing: Sequence[str] = ()  # calls that will get no result where a model needs it

    @property
    def first(self) -> Entry:
        return self.entries[0]


def group(entries: Sequence[Entry]) -> list[Unit]:
    """The last unit's calls may still be open, and are not `missing`."""
    units, start = [], 0
    while start < len(entries):
        entry = entries[start]
        if entry.traits.role == "tool":
            unit = Unit((entry,), strays=(entry,))
        elif entry.traits.calls or entry.traits.role == "reasoning":
            unit = _exchange(entries, start)
        else:
            unit = Unit((entry,))
        units.append(unit)
        start += len(unit.entries)
    return units


def _exchange(entries: Sequence[Entry], start: int) -> Unit:
    end = _lead_end(entries, start)
    lead = entries[start:end]
    if all(entry.traits.role == "reasoning" for entry in lead):
        return Unit(lead, dangling=lead)
    shape = next((entry.traits.shape for entry in lead if entry.traits.calls), "")
    waiting = Counter(call for entry in lead for call in entry.traits.calls)
    results, strays = [], []
    between = ("tool", "event") if shape == "adk" else ("tool",)
    while waiting and end < len(entries) and entries[end].traits.role in between:
        entry = entries[end]
        if entry.traits.role == "event" or (
            entry.traits.shape == shape and _settle(waiting, entry.traits.answers)
        ):
            results.append(entry)
        else:
            strays.append(entry)
        end += 1
    still_open = end == len(entries) and not strays
    missing = [] if still_open else list(waiting.elements())
    return Unit(entries[start:end], results, strays, missing=missing)


def _settle(waiting: Counter[str], answers: Sequence[str]) -> bool:
    """Strikes `answers` off, if every one of them is awaited."""
    given = Counter(answers)
    if any(times > waiting[answer] for answer, times in given.items()):
        return False
    for answer, times in given.items():
        waiting[answer] -= times
        if not waiting[answer]:
            del waiting[answer]
    return True


def _lead_end(entries: Sequence[Entry], start: int) -> int:
    """Where one model response ends. In Responses it is a run of items; elsewhere it is one message."""
    if entries[start].traits.shape != "responses":
        return start + 1
    end, last_call, last_answer = start, None, None
    while end < len(entries):
        traits = entries[end].traits
        if traits.role == "assistant" and (traits.shape == "responses" or not traits.calls):
            last_answer = end
            last_call = end if traits.calls else last_call
        elif traits.role != "reasoning" or (last_answer is not None and last_call is None):
            break
        end += 1
    if last_answer is None:
        return end
    answered = last_answer + 1 == end < len(entries) and entries[end].traits.role == "tool"
    # Items after the last call belong to it only if its results follow them.
    return (last_answer if answered or last_call is None else last_call) + 1
