"""Where a fold ends. Pure functions of a head, a window and the oldest unfolded messages."""

from collections.abc import Iterable
from typing import NamedTuple

from conversations import units
from conversations.records import Entry, Head
from conversations.units import Unit
from conversations.window import Window


class Cut(NamedTuple):
    entries: list[Entry]  # all from `folded_seq` on to the cut
    turns_done: int
    request_seq: int  # if the cut lies inside a turn, that turn's input


def choose(head: Head, window: Window, unfolded: Iterable[Entry], chunk: int) -> Cut | None:
    """None if nothing can be folded. `unfolded` is read only as far as one chunk of `chunk` tokens needs."""
    groups = _first_units(head, unfolded, chunk)
    position = _position(head, window, groups, chunk)
    if not position:
        return None
    entries, kept = [entry for unit in groups[:position] for entry in unit.entries], groups[position].first
    inputs = [entry.seq for entry in entries if entry.starts_turn]
    request = 0 if kept.starts_turn else inputs[-1] if inputs else head.request_seq
    return Cut(entries, max(kept.turn - 1, 0), request)


def _first_units(head: Head, unfolded: Iterable[Entry], chunk: int) -> list[Unit]:
    entries: list[Entry] = []
    size, enough = 0, chunk
    for entry in unfolded:
        entries.append(entry)
        size += entry.weight
        if size > enough and entry.seq < head.last_seq:
            # What has not been read yet may still join the last units, so no cut goes near them.
            groups = units.group(entries)[:-1]
            if sum(1 for unit in groups if unit.first.weight) > 2 and _weight(groups) > chunk:
                return groups
            enough = size + max(size // 4, 1) if len(entries) > 50 else size
    return units.group(entries)


def _position(head: Head, window: Window, groups: list[Unit], chunk: int) -> int:
    """The index of the first unit that stays verbatim."""
    by_size = window.due.reached_by(head)
    between = inside = size = 0
    foldable = in_this_turn = False
    for position, unit in enumerate(groups):
        entry, left = unit.first, head.live_tokens - size
        if entry.starts_turn:
            between, in_this_turn = position if foldable else 0, False
            newest = entry.turn == head.last_turn
            small = not by_size or window.kept.holds(head.last_turn - entry.turn + 1, left)
            # Only a newest turn that would make a fold due by itself is cut into.
            if entry.turn >= head.work.forced_turn and (small or (newest and left < window.due.tokens)):
                return between
        elif in_this_turn:
            inside = position
            if entry.turn == head.last_turn and left <= window.kept.tokens:
                return inside
        size += _weight([unit])
        if size > chunk and (between or inside):
            return between or inside
        foldable |= not entry.traits.preamble
        in_this_turn |= not (entry.traits.preamble or entry.starts_turn)
    return max(between, inside)


def _weight(groups: list[Unit]) -> int:
    return sum(entry.weight for unit in groups for entry in unit.entries)
