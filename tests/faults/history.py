"""What the callers saw. All times come from one process's monotonic clock."""

import math
import re
from dataclasses import dataclass, field

# Each text that a writer sends holds one mark, used nowhere else, by which it is known in summaries too.
MARK = re.compile(r"K\d{6}Z")
SPOILED = "spoiled"  # is in every answer of the model that must not be saved


@dataclass
class Write:
    kind: str  # append, pop, redact, state or delete
    began: float
    messages: list = field(default_factory=list)
    state: dict = field(default_factory=dict)
    seq: int = 0
    acknowledged: float = math.inf
    answer: dict | None = None
    attempts: int = 0


@dataclass
class Read:
    kind: str  # context, log or state
    began: float
    ended: float
    body: dict | list | None


@dataclass
class Conversation:
    """A shared one takes appends from many writers at once. Any other has one writer, who does it all."""

    store: str
    name: str
    shared: bool = False
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    lost_at: float = math.inf  # in the `redis` store, when Redis lost it
    final_context: dict | None = None


@dataclass
class Refusal:
    request: str
    status: int
    retry_after: str | None
    text: str
    at: float


@dataclass
class Fault:
    name: str
    began: float
    ended: float


@dataclass
class History:
    conversations: list[Conversation] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    broken_connections: int = 0
    unanswered: list[str] = field(default_factory=list)
    seconds_to_settle: float = 0

    def writes(self):
        return [write for each in self.conversations for write in each.writes if write.answer is not None]

    def reads(self):
        return [read for each in self.conversations for read in each.reads]
