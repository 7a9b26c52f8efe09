"""Works out which of a request's messages the log has already, and whether they redo its last turn.

The work depends on the request's size and not on the log's. Where two readings are possible, the one that
removes nothing is taken.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple, Protocol

from conversations.records import Entry, Head
from gateway import likeness
from gateway.request import Dialogue

PROOF = 16  # this many messages in a row show where a request joins the log
LOOKBACK = 500  # entries, beyond the request's own length, in which a history that diverged is sought


class Overlap(NamedTuple):
    known: int = 0  # the request's first messages, which are not added
    replaced: Sequence[Entry] = ()  # the end of the log, which the request redoes
    repeated: Sequence[Entry] = ()  # an earlier input that is asked again, as the log has it
    evidence: Sequence[Entry] = ()  # the stored messages that the request was matched with

    @property
    def proof(self) -> int:
        return sum(not entry.traits.redacted for entry in self.evidence)


class Source(Protocol):
    def backwards(self, head: Head, first: int, last: int, size: int = ...) -> Iterator[Entry]: ...

    def pages(self, head: Head, first: int, last: int, size: int = ...) -> Iterator[Entry]: ...


class Log:
    """The stored messages but the system's. `tail` is the newest of them, which the caller has at hand."""

    def __init__(self, source: Source, head: Head, tail: Sequence[Entry] = ()) -> None:
        self.source, self.head, self.tail = source, head, tail

    def back_from(self, seq: int) -> Iterator[Entry]:
        unread = min(seq, self.tail[0].seq - 1) if self.tail else seq
        at_hand = (entry for entry in reversed(self.tail) if entry.seq <= seq)
        return _spoken(chain(at_hand, self.source.backwards(self.head, 1, unread, PROOF)))

    def on_from(self, seq: int) -> Iterator[Entry]:
        return _spoken(self.source.pages(self.head, seq, self.head.last_seq, 64))


def overlap(log: Log, sent: Dialogue, *, may_replace: bool = True) -> Overlap:
    if "assistant" not in sent.roles:
        return Overlap()
    best = Overlap()
    for read in (_continued, _redone, _diverged) if may_replace else (_continued, _diverged):
        found = read(log, sent)
        if found.known > best.known and found.proof >= best.proof:
            best = found
        # Redacted messages fit anything, so a match that holds one may have a better rival.
        if best.known and best.proof == len(best.evidence):
            break
    return best


def _continued(log: Log, sent: Dialogue) -> Overlap:
    return _joined(log, sent, log.head.last_seq, len(sent))


def _joined(log: Log, sent: Dialogue, seq: int, most: int) -> Overlap:
    """The longest start of the request that ends as the log does at `seq`."""
    entries = list(islice(log.back_from(seq), min(most, PROOF)))
    ending = [likeness.of_entry(entry) for entry in entries]
    for length in range(most if len(ending) == PROOF else len(ending), 0, -1):
        if all(sent.is_like(length - back, stored) for back, stored in enumerate(ending[:length], 1)):
            return Overlap(length, evidence=entries[:length])
    return Overlap()


def _redone(log: Log, sent: Dialogue) -> Overlap:
    """The request repeats the history before the last turn, and then regenerates or edits that turn."""
    turn_seq = log.head.turn_seq
    start = _joined(log, sent, turn_seq - 1, len(sent) - 1).known
    if not turn_seq or sent.roles[start] != "user":
        return Overlap()
    before = list(islice(log.back_from(turn_seq - 1), max(start, 1)))[::-1]
    if len(before) != start or len(_shared(iter(before), sent, 0)) != start:
        return Overlap()
    turn = list(log.source.pages(log.head, turn_seq, log.head.last_seq))
    kept = _shared(_spoken(iter(turn)), sent, start)
    known, replaced = start + len(kept), [entry for entry in turn if not kept or entry.seq > kept[-1].seq]
    if not (known and replaced) or _goes_on(sent, known, bool(kept), replaced):
        return Overlap()
    return Overlap(known, replaced, evidence=before + kept)


def _goes_on(sent: Dialogue, known: int, same_input: bool, replaced: list[Entry]) -> bool:
    """Whether the caller is continuing, from a copy of the last turn that it keeps in its own way."""
    if known == len(sent):
        return sent.roles[-1] == "assistant"
    if same_input and sent.roles[known] == "user":
        return True
    replies = [index for index in range(known, len(sent)) if sent.roles[index] == "assistant"]
    if not replies:
        return False
    if any(entry.traits.redacted for entry in replaced):
        return True  # the caller's copy may hold the redacted text
    last = likeness.of_entry(replaced[-1])
    return any(sent.is_like(index, last) for index in replies)


def _diverged(log: Log, sent: Dialogue) -> Overlap:
    """The caller's history is not the log's. What follows the last part that they share is new."""
    anchors = _anchors(log, sent)
    runs = [(index, _shared(log.on_from(seq), sent, index)) for index, seq in [(0, 1), *anchors.items()]]
    opening, *others = [Overlap(index + len(run) if run else 0, evidence=run) for index, run in runs]
    best = max([opening] * bool(opening.proof or not others) + others, key=lambda each: each.known)
    asked = [at for at, entry in enumerate(best.evidence) if entry.starts_turn or entry.traits.calls]
    return best._replace(repeated=best.evidence[asked[-1] :]) if asked and best.known == len(sent) else best


def _anchors(log: Log, sent: Dialogue) -> dict[int, int]:
    """By its index in the request, the seq of a reply that both hold."""
    places, anchors = _reply_places(sent), dict[int, int]()
    for number, (asked, reply) in enumerate(_exchanges(log, len(sent) + LOOKBACK)):
        said = likeness.of_entry(reply).content
        # The last reply is proof by itself: callers often rewrite an input once it has been answered.
        keys = [(asked, said), (b"", said), *([(None, said)] if number == 0 else [])]
        if found := next((key for key in keys if key in places), None):
            anchors.setdefault(places[found], reply.seq)
            if None not in found or (places[found] == places[None, None] and not log.head.erasures):
                break
    return anchors


def _reply_places(sent: Dialogue) -> dict[tuple[bytes | None, bytes | None], int]:
    """The last index of each input and reply. None stands for any, as it does for a redacted message."""
    places: dict[tuple[bytes | None, bytes | None], int] = {}
    asked: bytes | None = b""
    for index, role in enumerate(sent.roles):
        if role == "user":
            asked = sent.likeness(index).content
        elif role == "assistant":
            said = sent.likeness(index).content
            places |= dict.fromkeys([(asked, said), (None, said), (asked, None), (None, None)], index)
    return places


def _exchanges(log: Log, most: int) -> Iterator[tuple[bytes | None, Entry]]:
    """Each reply with the content of its turn's input, newest first."""
    replies: list[Entry] = []
    for entry in islice(log.back_from(log.head.last_seq), most):
        if entry.traits.role == "assistant":
            replies.append(entry)
        elif entry.starts_turn:
            asked = likeness.of_entry(entry).content
            yield from ((asked, reply) for reply in replies)
            replies = []
    yield from ((b"", reply) for reply in replies)


def _shared(entries: Iterator[Entry], sent: Dialogue, start: int) -> list[Entry]:
    """The first of `entries`, for as long as the request has the same from `start` on."""
    pairs = zip(range(start, len(sent)), entries, strict=False)
    return [entry for _, entry in takewhile(lambda p: sent.is_like(p[0], likeness.of_entry(p[1])), pairs)]


def _spoken(entries: Iterator[Entry]) -> Iterator[Entry]:
    return (entry for entry in entries if entry.traits.role != "system")
