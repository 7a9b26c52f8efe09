"""Window arithmetic, and when a conversation needs a worker. Nothing here touches a store."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from conversations.records import Head

if TYPE_CHECKING:
    from spaces.models import Space

UNLIMITED = 2**40
OUTAGE_AFTER = 3  # failures in a row


@dataclass(frozen=True, slots=True)
class Size:
    turns: int
    tokens: int

    def reached_by(self, head: Head) -> bool:
        return head.live_turns >= self.turns or head.live_tokens >= self.tokens

    def holds(self, turns: int, tokens: int) -> bool:
        return turns <= self.turns and tokens <= self.tokens


@dataclass(frozen=True, slots=True)
class Window:
    full: Size
    due: Size  # a fold is due here
    kept: Size  # and leaves this much
    most: Size  # the most that a context holds verbatim
    summarize: bool
    recursive: bool
    summary_tokens: int
    trigger_message: str

    def floor(self, head: Head) -> int:
        """The seq after which messages are verbatim."""
        return head.folded_seq if self.summarize else 0

    def fold_due(self, head: Head) -> bool:
        if not self.summarize or head.last_seq <= head.work.checked_seq:
            return False
        return self.due.reached_by(head) or head.work.forced_turn > head.turns_done + 1

    def has_work(self, head: Head) -> bool:
        over_budget = head.summary_tokens > self.summary_tokens
        return self.fold_due(head) or (self.summarize and (head.work.redo or over_budget))

    def pending(self, head: Head) -> bool:
        """Whether a worker is about to change the context. A redo that waits for a failing model is not."""
        if not self.has_work(head):
            return False
        return self.fold_due(head) or head.work.erased or not head.work.failures

    def needs_stand_in(self, head: Head) -> bool:
        """Whether waiting any longer for a failing model would leave a gap."""
        if not head.work.failures:
            return False
        crowded = self.full if head.work.failures >= OUTAGE_AFTER else self.most
        return head.work.erased or (self.fold_due(head) and crowded.reached_by(head))

    def schedule(self, head: Head, now: float) -> None:
        work = head.work
        if not self.has_work(head):
            work.due_at = work.since = work.retry_at = work.failures = 0
            work.error = ""
            return
        work.since = work.since or now
        if work.claimed_until > now:
            work.due_at = work.claimed_until
        elif work.retry_at > now and not self.needs_stand_in(head):
            work.due_at = work.retry_at
        else:
            work.due_at = min(work.due_at or now, now)


@lru_cache(maxsize=1024)
def window(
    turns: int = UNLIMITED,
    tokens: int = 32_000,
    trigger: float = 0.8,
    summarize: bool = True,
    recursive: bool = True,
    summary_tokens: int = 2000,
    trigger_message: str = "",
) -> Window:
    # Rounded first, because 0.7 × 10 is a little over 7. The newest turn never folds, so one is never due.
    due = Size(max(math.ceil(round(turns * trigger, 6)), 2), max(math.ceil(round(tokens * trigger, 6)), 1))
    full, kept = Size(turns, tokens), Size(due.turns // 2, due.tokens // 2)
    most = Size(2 * turns, 2 * tokens) if summarize else full
    return Window(full, due, kept, most, summarize, recursive, summary_tokens, trigger_message)


def window_of(space: "Space") -> Window:
    by_turns = space.window_basis == "turns"
    return window(
        space.window_size if by_turns else UNLIMITED,
        space.token_ceiling if by_turns else space.window_size,
        space.trigger,
        space.summarize,
        space.recursive,
        space.summary_tokens,
        space.trigger_message,
    )
