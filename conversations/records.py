"""What a store holds about a conversation. These are also its stored formats, so fields need defaults."""

from typing import Literal

import msgspec

from conversations import shapes
from conversations.shapes import Message, Reading, Role


class Traits(msgspec.Struct, omit_defaults=True, gc=False):
    """What pairing and windows need to know of a message, so that a read need not parse it."""

    role: Role
    shape: str = "chat"
    calls: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    signed: bool = False
    rigid: bool = False
    redacted: bool = False
    preamble: bool = False  # a system message before the first input: pinned, and outside the window


class Entry(msgspec.Struct, array_like=True, gc=False):
    """One message in the log."""

    seq: int
    turn: int
    tokens: int
    created_at: float
    traits: Traits
    body: str  # JSON text, as written

    @property
    def weight(self) -> int:
        """The tokens that it takes of the window."""
        return 0 if self.traits.preamble else self.tokens

    @property
    def starts_turn(self) -> bool:
        return self.traits.role == "user"

    def message(self) -> Message:
        return shapes.parse(self.body)

    def reading(self) -> Reading:
        return shapes.read(self.message())


class Fact(msgspec.Struct, omit_defaults=True):
    """An exact value from a message, such as an id or an amount, with the label that makes it usable."""

    label: str
    value: str
    seq: int  # where it was last seen
    uses: int = 1
    kind: str = "id"  # or link, path, email, phone, address, amount, date, time, number
    standing: int = 0  # 0 if only a tool listed it, 1 if the assistant said it, 2 if a user or a call gave it
    keyed: bool = False  # the label is a JSON key, and not a guess from the words before the value
    about: str = ""  # the id of the record that an amount belongs to


class Segment(msgspec.Struct, omit_defaults=True, kw_only=True):
    """The summary of a range of messages. One with `parts` was made from those segments."""

    id: int
    from_seq: int
    to_seq: int
    text: str
    tokens: int
    facts: list[Fact] = []
    depth: int = 0
    parts: list[int] = []
    # "replaced" was merged into another; "retired" left the context because recursion is off.
    state: Literal["active", "replaced", "retired"] = "active"
    model: str = ""  # blank for the built-in summarizer
    provisional: bool = False  # the built-in summarizer stood in for a failing model
    erased: bool = False  # made from a redacted message, and empty until it is rebuilt
    redo: bool = False  # waits to be made again
    note: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    duration: float = 0
    created_at: float = 0
    made_at_seq: int = 0  # the conversation's `last_seq` when it was saved
    context_before: int = 0  # the tokens of unfolded messages and summary then, before and after saving
    context_after: int = 0
    source_tokens: int = 0  # of the messages in its range
    turns_done: int = 0  # the turns that are wholly folded at its end
    request_seq: int = 0  # if it ends inside a turn, that turn's input


class Work(msgspec.Struct, omit_defaults=True, gc=False):
    """Where folding stands. Times are Unix seconds, and 0 means never."""

    due_at: float = 0  # when a worker should next look
    since: float = 0  # when the oldest unfinished work arose
    claim: int = 0
    claimed_until: float = 0
    failures: int = 0
    retry_at: float = 0
    error: str = ""
    forced_turn: int = 0  # "summarize now" asked to fold all before this turn
    checked_seq: int = 0  # nothing could be folded when this was the last message
    redo: bool = False
    erased: bool = False


class Head(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A conversation's identity and counters: all that an append needs to read."""

    id: int  # rises with the time of creation
    key: str  # the digest of partition and scope
    scope: dict[str, str]
    partition: str = ""
    user_id: str = ""
    revision: int = 0  # new at every change
    epoch: int = 0  # new at every change to stored messages, pins or segments, but not at a plain append
    created_at: float = 0
    updated_at: float = 0
    last_seq: int = 0
    last_turn: int = 0
    turn_seq: int = 0  # the input that started the newest turn
    total_tokens: int = 0
    live_tokens: int = 0  # of the messages after `folded_seq`
    folded_seq: int = 0
    turns_done: int = 0
    request_seq: int = 0
    summary_tokens: int = 0
    depth: int = 0
    last_segment: int = 0
    erasures: int = 0  # pops and redactions so far
    pins: list[int] = []
    rewound: list[tuple[int, int]] = []
    signed: bool = False
    # Signed thinking after this seq was made under the present prefix; None until that has been read.
    fresh_after: int | None = 0
    work: Work = msgspec.field(default_factory=Work)

    @property
    def public_id(self) -> str:
        return f"{self.id:016x}"

    @property
    def live_turns(self) -> int:
        return self.last_turn - self.turns_done

    def is_rewound(self, seq: int) -> bool:
        return any(first <= seq <= last for first, last in self.rewound)


class View(msgspec.Struct, array_like=True):
    """Everything that a context is built from, as of one revision."""

    head: Head
    segments: list[Segment]  # the active ones, oldest first
    held: list[Entry]  # pinned messages and an open turn's input, where they lie before `tail`
    tail: list[Entry]  # the newest unfolded messages


class Bag(msgspec.Struct, frozen=True, omit_defaults=True):
    """A set of state keys: one conversation's own, or those that an app or one of its users shares."""

    conversation_id: int = 0
    partition: str = ""
    app_name: str = ""
    user_id: str = ""


class StateChange(msgspec.Struct, array_like=True):
    """Own state keys as they were set when the log ended at `seq`. Values are JSON text."""

    seq: int
    values: dict[str, str]


class Contents(msgspec.Struct, array_like=True):
    """One whole conversation. Its own state is what its journal adds up to."""

    head: Head
    segments: list[Segment] = []
    journal: list[StateChange] = []
    entries: list[Entry] = []
