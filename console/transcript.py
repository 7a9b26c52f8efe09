"""Messages as the console shows them. However large one is, only its start is put on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from console.markdown import MESSAGE_ALLOWANCE, Markdown
from conversations.records import Entry, Head
from conversations.shapes import Reading

MOST_CHARACTERS = 8000
MOST_WHEN_OPENED = 100_000
MOST_PARTS = 30
PAGE_CHARACTERS = 400_000
LONG_PROMPT = 400
IDLE_GAP = 30 * 60
SPEAKERS = {
    "user": ("User", "user"),
    "assistant": ("Assistant", "spark"),
    "system": ("System", "operations"),
    "tool": ("Tool", "tool"),
    "reasoning": ("Reasoning", "spark"),
    "event": ("Event", "info"),
    "other": ("Item", "code"),
}


class Part(NamedTuple):
    """A call, a result or another stretch that is folded away until it is opened."""

    icon: str
    verb: str
    name: str
    gist: str
    text: str


@dataclass
class Bubble:
    entry: Entry
    speaker: str
    icon: str
    name: str = ""
    html: str = ""
    parts: list[Part] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    is_cut: bool = False
    is_put_off: bool = False  # its Markdown is rendered once it is scrolled to
    is_result: bool = False
    idle: float = 0  # seconds since the message before, if that was long ago
    skipped: int = 0  # messages between it and the one shown before it


def opened(head: Head, entry: Entry) -> Bubble:
    """One message, with far more room than it has on a page."""
    return Transcript(head, Markdown(MESSAGE_ALLOWANCE), MOST_WHEN_OPENED).bubbles([entry])[0]


def pretty(text: str, most: int = MOST_CHARACTERS) -> str:
    """Indented if it is JSON, and cut to `most` characters."""
    if len(text) <= most and text.startswith(("{", "[")):
        try:
            indented = msgspec.json.format(text, indent=2)
            text = indented if len(indented) <= 3 * most else text
        except (msgspec.DecodeError, RecursionError):
            pass
        return text
    return cut(text, most)


def cut(text: str, most: int = MOST_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


class Transcript:
    def __init__(self, head: Head, markdown: Markdown | None = None, most: int = MOST_CHARACTERS) -> None:
        self.most = most  # characters of each text
        self.head, self.markdown = head, markdown or Markdown()
        self.pins = set(head.pins)
        self.left = PAGE_CHARACTERS
        self.tools: dict[str, str] = {}  # the name of each call, for its result

    def bubbles(self, entries: Sequence[Entry]) -> list[Bubble]:
        readings = [entry.reading() for entry in entries]
        self.tools = {call.id: call.name for reading in readings for call in reading.calls}
        # Newest first, so that if the page's allowance runs out, it is the oldest that look plainer.
        shown = [
            self._bubble(entry, reading) for entry, reading in zip(entries[::-1], readings[::-1], strict=True)
        ][::-1]
        for before, bubble in zip(entries, shown[1:], strict=False):
            bubble.skipped = bubble.entry.seq - before.seq - 1
            if (gap := bubble.entry.created_at - before.created_at) >= IDLE_GAP:
                bubble.idle = gap
        return shown

    def _bubble(self, entry: Entry, reading: Reading) -> Bubble:
        bubble = Bubble(entry, *SPEAKERS[reading.role], cut(reading.name, 80))
        if reading.thinking:
            self._fold(bubble, "spark", "Thinking", "", reading.thinking)
        for result in reading.results[:MOST_PARTS]:
            self._fold(bubble, "check", "Result", result.name or self.tools.get(result.id, ""), result.text)
        if reading.role == "system" and len(reading.text) > LONG_PROMPT:
            self._fold(bubble, "file", "Instructions", "", reading.text)
        elif reading.role == "other" or not (reading.text or reading.calls or reading.media or bubble.parts):
            self._fold(bubble, "code", "JSON", "", entry.body)
        elif reading.text:
            bubble.html = self.markdown(cut(reading.text, self._room(bubble, reading.text)))
            bubble.is_put_off = self.markdown.put_off and not bubble.is_cut
        for call in reading.calls[:MOST_PARTS]:
            self._fold(bubble, "tool", "Call", call.name, call.arguments)
        bubble.is_cut |= max(len(reading.calls), len(reading.results)) > MOST_PARTS
        bubble.tags = self._tags(entry, reading)
        bubble.is_result = reading.role == "tool" and not (bubble.html or bubble.tags)
        return bubble

    def _fold(self, bubble: Bubble, icon: str, verb: str, name: str, text: str) -> None:
        shown = pretty(text, self._room(bubble, text))
        bubble.parts.append(Part(icon, verb, cut(name, 80), text[:160], shown))

    def _room(self, bubble: Bubble, text: str) -> int:
        room = self.most if self.left > 0 else 200
        self.left -= min(len(text), room)
        bubble.is_cut |= len(text) > room
        return room

    def _tags(self, entry: Entry, reading: Reading) -> list[str]:
        tags = {
            "pinned": entry.seq in self.pins,
            "redacted": entry.traits.redacted,
            "rewound": self.head.is_rewound(entry.seq),
            f"{reading.media} attached": reading.media,
        }
        return [tag for tag, applies in tags.items() if applies]
