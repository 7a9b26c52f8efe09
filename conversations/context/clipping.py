"""Shortens a message that is too large, leaving a marker and the exact facts of what was cut."""

import string

import msgspec
from msgspec.structs import replace

from conversations import facts, shapes, tokens
from conversations.memo import Memo
from conversations.records import Entry, Fact
from conversations.shapes import Message, Reading, Result

WORD = string.ascii_letters + string.digits + "_-"
LONGEST_WORD = 40

_clipped: Memo[Message] = Memo(4 * 2**20)
_found: Memo[list[Fact]] = Memo(6 * 2**20)


def clip_entry(entry: Entry, limit: int) -> Message:
    """Within `limit` tokens, unless the message's bare structure takes more."""
    key = (entry.seq, entry.created_at, hash(entry.body), limit)
    if (known := _clipped.get(key)) is not None:
        return known
    original = entry.message()
    reading, room = shapes.read(original), limit
    while True:
        message = shapes.write(_clip_reading(reading, entry.seq, room), original)
        excess = shapes.read(message).count_tokens() - limit
        if excess <= 0 or room <= 0:
            return _clipped.put(key, message, 6 * limit)
        room -= max(excess, (limit - room) // 2)


def clip_text(text: str, limit: int, seq: int) -> str:
    if tokens.first(text, limit) == text:
        return text
    marker = f"[… clipped; the log has all of message {seq} …]"
    room = limit - tokens.count(marker) - 3
    if room <= 0:
        return "[clipped]"
    found = _facts_in(text)
    needed = tokens.count(facts.render(facts.select(facts.essential(found), room * 2 // 3)))
    share = max(needed, room // 3)
    lost = facts.render(facts.select(found, share, _start(text, (room - share) * 3 // 4)))
    room -= tokens.count(lost)
    return "\n".join(filter(None, [_start(text, room * 3 // 4), marker, lost, _end(text, room // 4)]))


def _facts_in(text: str) -> list[Fact]:
    """Remembered, because fitting tries one text at several sizes."""
    key = (len(text), hash(text))
    if (known := _found.get(key)) is not None:
        return known
    found = facts.extract([(0, Reading("chat", "tool", results=[Result("", text)]))])
    return _found.put(key, found, 300 * len(found))


def _start(text: str, limit: int) -> str:
    """Half an id would pass for a whole one, so neither end is cut inside a word."""
    start = tokens.first(text, limit)
    bare = start.rstrip(WORD)
    return bare if len(start) - len(bare) <= LONGEST_WORD else start


def _end(text: str, limit: int) -> str:
    end = tokens.last(text, limit)
    bare = end.lstrip(WORD)
    return bare if len(end) - len(bare) <= LONGEST_WORD else end


def _clip_reading(reading: Reading, seq: int, limit: int) -> Reading:
    text = reading.text + " [attachment clipped]" * bool(reading.media)
    texts = [text, *(call.arguments for call in reading.calls), *(result.text for result in reading.results)]
    sizes = [tokens.count(tokens.first(text, limit + 1)) for text in texts]
    cap = tokens.fair_share(sizes, limit - len(texts) * tokens.MESSAGE_OVERHEAD)
    if not (reading.calls or reading.results):
        return replace(reading, text=clip_text(text, cap, seq) or "[clipped]")
    calls = [replace(call, arguments=_clip_arguments(call.arguments, cap, seq)) for call in reading.calls]
    results = [
        replace(result, text=clip_text(result.text, cap, seq) or "[clipped]") for result in reading.results
    ]
    return replace(reading, text=clip_text(text, cap, seq), calls=calls, results=results)


def _clip_arguments(arguments: str, limit: int, seq: int) -> str:
    """Arguments must stay a JSON object."""
    clipped = clip_text(arguments, limit, seq)
    return arguments if clipped == arguments else msgspec.json.encode({"clipped": clipped}).decode()
