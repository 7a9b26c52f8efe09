"""A change to one conversation, gathered in memory and then committed whole or not at all."""

import random
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from conversations.records import Bag, Entry, Head, Segment, StateChange
from conversations.window import window_of
from spaces.errors import not_found
from spaces.receipts import Claim
from spaces.scopes import Ref

_random = random.SystemRandom()
_id_lock = threading.Lock()
_last_microsecond = 0


def new_token() -> int:
    return random.getrandbits(62) + 1


def new_id() -> int:
    """Sorts by creation. If two processes draw the same id, one's commit fails and it draws again."""
    global _last_microsecond
    with _id_lock:
        _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
        return _last_microsecond << 11 | _random.getrandbits(11)


def first_id_at(seconds: float) -> int:
    """Conversations stored before that time have smaller ids."""
    return int(seconds * 1_000_000) << 11


class Draft:
    def __init__(self, ref: Ref, head: Head | None) -> None:
        self.ref, self.now = ref, time.time()
        self.is_new = head is None
        self.head = head or Head(
            id=new_id(),
            key=ref.key,
            scope=ref.scope,
            partition=ref.partition,
            user_id=ref.user_id,
            created_at=self.now,
            updated_at=self.now,
        )
        ref.check_owner(self.head.user_id)
        self.base_revision, self.base_seq = self.head.revision, self.head.last_seq
        self.base_due_at = self.head.work.due_at
        self.changed = False  # nothing is committed unless the plan sets this, or calls a method that does
        self.reshaped = False  # more changed than the end of the log and the counters
        self.entries: list[Entry] = []
        self.segments: dict[int, Segment] = {}
        self.summary: list[Segment] | None = None
        self.dropped_segments: list[int] = []
        self.state: dict[Bag, dict[str, str]] = {}
        self.journal: list[StateChange] = []
        self.receipts: list[dict[str, Any]] = []

    def existing(self) -> Head:
        if self.is_new:
            raise not_found("No conversation has this scope. Its first write creates it.")
        return self.head

    def touch(self) -> None:
        """Marks a caller's write, which restarts the idle time."""
        self.changed = True
        self.head.updated_at = self.now

    def reshape(self) -> None:
        """Marks a change to what the context holds before its end."""
        self.changed = self.reshaped = True

    def new_prefix(self, *, seen: bool) -> None:
        """Signed thinking made so far no longer fits. Unless the caller has `seen` to this itself, neither
        does thinking that arrives before the next read."""
        self.head.fresh_after = self.head.last_seq if seen or not self.head.signed else None

    def put_segments(self, segments: Iterable[Segment]) -> None:
        self.reshape()
        self.segments |= {segment.id: segment for segment in segments}

    def set_summary(self, active: list[Segment]) -> None:
        self.put_segments(active)
        self.summary = active
        self.head.summary_tokens = sum(segment.tokens for segment in active)
        self.head.depth = max((segment.depth for segment in active), default=0)

    def seal(self) -> None:
        self.head.revision = new_token()
        if self.reshaped:
            self.head.epoch = self.head.revision
        window_of(self.ref.space).schedule(self.head, self.now)

    def wake_in(self) -> float | None:
        """The seconds until a worker should look, unless one has been told already or is at it."""
        work = self.head.work
        if not work.due_at or work.due_at == self.base_due_at or work.claimed_until > self.now:
            return None
        return max(work.due_at - self.now, 0)


Plan = Callable[[Draft], Any]


@dataclass(eq=False, slots=True)
class Edit:
    """A plan on its way to a commit."""

    ref: Ref
    plan: Plan
    claim: Claim | None
    answer: Any = None  # of the plan's last run
    draft: Draft | None = None  # once it is committed
