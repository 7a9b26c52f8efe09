"""Fits a context to `max_tokens`.

The oldest turns go first, then the oldest segments, and then the newest turn is clipped. Whatever goes leaves
its exact facts behind, in the summary's message.
"""

from conversations import facts, tokens
from conversations.context import summary
from conversations.context.fitting import Verbatim, unit_of
from conversations.context.parts import Piece
from conversations.context.summary import Rendered
from conversations.memo import Memo
from conversations.records import Entry, Fact
from conversations.window import Window

FACTS_SHARE = 3  # facts push verbatim text out of a third of the room, at most
HEADING_TOKENS = 24
COMPARED_BYTES = 16_000  # of the newest verbatim text, in which a fact need not be repeated

_facts: Memo[list[Fact]] = Memo(8 * 2**20)


class Cap:
    def __init__(self, verbatim: Verbatim, whole: Rendered, window: Window, shape: str) -> None:
        self.verbatim, self.whole, self.window, self.shape = verbatim, whole, window, shape
        turn = verbatim.newest(1, window.most.tokens)
        self.newest = self.protected = verbatim.cost(turn)
        if window.summarize and len(turn) > 2:
            # A fold is about to take the middle of so long a turn, so facts may push that out already.
            self.protected = min(self.newest, max(window.due.tokens, verbatim.cost([turn[0], turn[-1]])))

    def fit(self, room: int, reserved: int) -> tuple[Rendered, list[Piece]]:
        """The summary and the turns for `room` tokens. Older turns also give way to `reserved` tokens."""
        spare = room - self.newest
        taken = min(self.whole.piece.tokens, max(spare, 0))
        kept = self._turns(room - taken, reserved)
        lost = self._lost(kept)
        if not lost and taken == self.whole.piece.tokens:
            return self.whole, kept
        folded = self.whole.found
        most = max(self.window.summary_tokens, self.whole.piece.tokens)
        # A newest turn that fits is never clipped for the sake of facts.
        limit = min(room // FACTS_SHARE, most, room if spare < 0 else room - self.protected)
        if taken < limit:
            unshown = lost if taken == self.whole.piece.tokens else facts.merge([folded, lost])
            if wanted := _cost(unshown, limit, kept):
                taken = min(taken + wanted, limit)
                kept = self._turns(room - taken, reserved)
                lost = self._lost(kept)
        found = facts.merge([folded, lost])
        if self.verbatim.cost(kept) < self.newest:
            spare = min(spare, 0)  # every segment goes before any of the newest turn
        shown = summary.segments_within(spare, self.whole, found, self.window, self.shape)
        left = min(max(room - self.verbatim.cost(kept) - reserved, taken), most)
        found = found if shown else facts.essential(found)
        return summary.compose(shown, found, self.window, self.shape, left, _text(kept)), kept

    def _turns(self, room: int, reserved: int) -> list[Piece]:
        room = max(room - reserved, min(room, self.newest))
        return self.verbatim.newest(self.window.most.turns, min(room, self.window.most.tokens))

    def _lost(self, kept: list[Piece]) -> list[Fact]:
        """The facts of unfolded messages that `kept` does not hold whole."""
        if not self.window.summarize:
            return []
        whole = {e.seq for piece in kept for e in unit_of(piece).entries if e.seq not in piece.altered}
        pieces = (piece for turn in self.verbatim.turns for piece in turn if self.verbatim.cost([piece]))
        return facts.merge(
            _of_entry(e) for piece in pieces for e in unit_of(piece).entries if e.seq not in whole
        )


def _of_entry(entry: Entry) -> list[Fact]:
    key = (entry.seq, entry.created_at, hash(entry.body))
    if (known := _facts.get(key)) is not None:
        return known
    found = [] if entry.traits.redacted else facts.essential(facts.extract([(entry.seq, entry.reading())]))
    return _facts.put(key, found, 300 * len(found))


def _cost(found: list[Fact], limit: int, kept: list[Piece]) -> int:
    listed = facts.render(facts.select(facts.essential(found), limit, _text(kept)))
    return tokens.count(listed) + HEADING_TOKENS if listed else 0


def _text(kept: list[Piece]) -> str:
    raw = b"\n".join(message for piece in kept for message in piece.messages)
    return raw[-COMPARED_BYTES:].decode(errors="ignore")
