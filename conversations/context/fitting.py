"""Chooses the verbatim turns that fit, and squeezes the newest if even that does not."""

from itertools import groupby

from conversations import tokens
from conversations.context import repair
from conversations.context.parts import Piece
from conversations.units import Unit


class Verbatim:
    """The rendered units, by turn. Pinned ones are paid for elsewhere, and cost nothing here."""

    def __init__(self, pieces: list[Piece], pins: set[int], limit: int, stale_through: int) -> None:
        self._pins, self._limit, self._stale_through = pins, limit, stale_through
        turns = (list(turn) for _, turn in groupby(pieces, key=lambda piece: unit_of(piece).first.turn))
        self.turns = list(turns)

    def cost(self, pieces: list[Piece]) -> int:
        if not self._pins:
            return sum([piece.tokens for piece in pieces])
        return sum(piece.tokens for piece in pieces if not is_pinned(unit_of(piece), self._pins))

    def newest(self, turns: int, room: int) -> list[Piece]:
        """The newest whole turns within both limits; at the least, what fits of the last."""
        kept = 0
        for turn in reversed(self.turns[-turns:]):
            cost = self.cost(turn)
            if cost > room:
                break
            room -= cost
            kept += 1
        if kept or not self.turns:
            return [piece for turn in self.turns[len(self.turns) - kept :] for piece in turn]
        return self._squeeze([piece for piece in self.turns[-1] if self.cost([piece])], room)

    def _squeeze(self, turn: list[Piece], room: int) -> list[Piece]:
        """Keeps the turn's input and its newest units. The middle goes first; then the rest is clipped."""
        request = turn[:1] if len(turn) > 1 and unit_of(turn[0]).first.starts_turn else []
        rest = turn[len(request) :]
        left = room - self.cost(request + rest[-1:])
        if left < 0:
            return self._clip(request + rest[-1:], room)
        start = len(rest) - 1
        while start and rest[start - 1].tokens <= left:
            start -= 1
            left -= rest[start].tokens
        return request + rest[start:]

    def _clip(self, pieces: list[Piece], room: int) -> list[Piece]:
        units = [unit_of(piece) for piece in pieces]
        sizes = [min(entry.tokens, self._limit) for unit in units for entry in unit.entries]
        target = room
        while (cap := tokens.fair_share(sizes, target)) > 0:
            clipped = [repair.render(unit, cap, self._stale_through) for unit in units]
            if (excess := self.cost(clipped) - room) <= 0:
                return clipped
            target -= max(excess, room - target)
        # Not even the bare calls and results fit.
        for fallback in (
            self._clip(pieces[:1], room) if len(pieces) > 1 else [],
            [repair.flatten(units[-1], room, "clipped")],
        ):
            if fallback and self.cost(fallback) <= room:
                return fallback
        return []


def unit_of(piece: Piece) -> Unit:
    assert piece.unit is not None
    return piece.unit


def is_pinned(unit: Unit, pins: set[int]) -> bool:
    return any(entry.seq in pins for entry in unit.entries)
