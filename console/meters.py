"""The geometry of the window's gauge and of the chart of context size."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from conversations.records import Head, Segment
from conversations.window import Window

WIDTH, HEIGHT = 600, 44
SAMPLES = 60


class Gauge(NamedTuple):
    used: int
    size: int
    unit: str
    due: int

    @property
    def percent(self) -> float:
        return round(min(100 * self.used / self.size, 100), 1)

    @property
    def due_percent(self) -> float:
        return round(min(100 * self.due / self.size, 100), 1)


class Chart(NamedTuple):
    line: str  # SVG paths
    area: str
    folds: str
    peak: int


def gauge(head: Head, window: Window) -> Gauge:
    """Of the window's two limits, the one that will be reached first."""
    turns, tokens = (
        (head.live_turns, head.live_tokens) if window.summarize else (head.last_turn, head.total_tokens)
    )
    if turns / window.full.turns >= tokens / window.full.tokens:
        return Gauge(turns, window.full.turns, "turn", window.due.turns)
    return Gauge(tokens, window.full.tokens, "token", window.due.tokens)


def shares(**tokens: int) -> list[tuple[str, int, float, float]]:
    """Each part of a bar: its name, its tokens, and where it starts and how wide it is, in per cent."""
    parts = {name: count for name, count in tokens.items() if count > 0}
    unit, starts = 100 / max(sum(parts.values()), 1), accumulate(parts.values(), initial=0)
    return [
        (name, count, round(start * unit, 1), round(count * unit, 1))
        for (name, count), start in zip(parts.items(), starts, strict=False)
    ]


def sampled_ids(head: Head) -> list[int]:
    """Segments from the whole of a conversation's life, and all of them while they are few."""
    last = head.last_segment
    return sorted({1 + step * (last - 1) // SAMPLES for step in range(SAMPLES + 1)}) if last else []


def chart(head: Head, window: Window, segments: Sequence[Segment], pinned: int, now: int) -> Chart:
    """`pinned` and `now` are the tokens of the preamble and of the present context."""
    ceiling = window.most.tokens + window.summary_tokens
    points, folds = [(0, 0)], []
    for segment in segments:
        if segment.context_before:
            at = min(segment.made_at_seq, head.last_seq)
            before, after = (
                pinned + min(n, ceiling) for n in (segment.context_before, segment.context_after)
            )
            points += [(at, before), (at, after)]
            folds.append((at, before))
    points.append((head.last_seq, now))
    peak = max(size for _, size in points)

    def place(seq: int, size: int) -> str:
        return f"{WIDTH * seq / max(head.last_seq, 1):.1f} {HEIGHT - HEIGHT * size / max(peak, 1):.1f}"

    line = "M" + "L".join(place(*point) for point in points)
    return Chart(line, f"{line}V{HEIGHT}z", "".join(f"M{place(*fold)}h0" for fold in folds), peak)
