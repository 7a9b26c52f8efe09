"""The summarizer that needs no model: it keeps the sentences that say most, in order, with their speakers."""

import heapq
import re
from collections import Counter
from dataclasses import dataclass
from math import log

from conversations import tokens
from conversations.shapes import Reading
from summarizer import sentences

NOTHING = "(No text.)"
MAX_SENTENCE = 100  # tokens
MAX_CANDIDATES = 4000
TOOL = "Tool"
ROLE_WEIGHTS = {"User": 1.15, "Assistant": 0.9, TOOL: 0.55}
JOINS = dict.fromkeys(".!?:…؟।", " ") | dict.fromkeys("。！？", "")
SPEAKER = re.compile(r"([^\s:*#-][^:.!?]{0,39}): (.+)")


@dataclass(slots=True)
class Line:
    """A sentence or a tool call that the summary may keep."""

    speaker: str
    text: str
    weight: float
    terms: frozenset[str]


def summarize(readings: list[Reading], limit: int) -> str:
    return _compose(_of_messages(readings), limit)


def condense(texts: list[str], limit: int) -> str:
    """Merges summaries, oldest first, whether this module or a model wrote them."""
    whole = sentences.printable("\n".join(text.strip() for text in texts if text.strip() != NOTHING)).strip()
    if whole and len(whole) < limit * 12 and tokens.count(whole) <= limit:
        return whole
    lines: list[Line] = []
    for row in whole.splitlines():
        match = SPEAKER.fullmatch(row)
        speaker, text = match.groups() if match else ("", row)
        lines += [_line(TOOL, call) for call in text.split("; ")] if speaker == TOOL else _said(speaker, text)
    return _compose(lines, limit)


def _of_messages(readings: list[Reading]) -> list[Line]:
    open_calls: dict[str, Line] = {}
    lines: list[Line] = []
    for reading in readings:
        if reading.role in ("reasoning", "event"):
            continue
        for result in reading.results:
            outcome = sentences.outcome(result.text)
            if call := open_calls.pop(result.id, None):
                done = _line(TOOL, f"{call.text} → {outcome}") if outcome else call
                call.text, call.terms, call.weight = done.text, done.terms, done.weight
            elif outcome:
                lines.append(_line(TOOL, f"{sentences.one_line(result.name, 40)} → {outcome}".lstrip()))
        speaker = sentences.one_line(reading.name, 40).replace(":", "") or reading.role.capitalize()
        lines += _said(speaker, reading.text or ("(sent an attachment)" if reading.media else ""))
        for made in reading.calls:
            open_calls[made.id] = _line(TOOL, sentences.call(made))
            lines.append(open_calls[made.id])
    return lines


def _said(speaker: str, text: str) -> list[Line]:
    return [_line(speaker, sentence) for sentence in sentences.split(text)]


def _line(speaker: str, text: str) -> Line:
    weight = sentences.call_weight(text) if speaker == TOOL else sentences.weight(text)
    if speaker != "Assistant" and sentences.is_personal(text):
        weight *= 1.6
    return Line(speaker, text, weight * ROLE_WEIGHTS.get(speaker, 1), sentences.terms(text))


def _compose(lines: list[Line], limit: int) -> str:
    if len(lines) > MAX_CANDIDATES:
        strongest = heapq.nlargest(MAX_CANDIDATES, range(len(lines)), key=lambda i: lines[i].weight)
        lines = [lines[index] for index in sorted(strongest)]
    chosen = _choose(lines, limit)
    while chosen:
        text = _written([lines[index] for index in sorted(chosen)])
        if tokens.count(text) <= limit:
            return text
        chosen.pop()
    return _cut(_written(lines[:1]) or NOTHING, limit)


def _choose(lines: list[Line], limit: int) -> list[int]:
    """Best first. A term counts for less each time that it is kept, so repeats give way to news."""
    spread = Counter(term for line in lines for term in line.terms)
    worth = {term: (1 + log(seen)) * log(1 + len(lines) / seen) for term, seen in spread.items()}

    def gain(index: int) -> float:
        line = lines[index]
        size = 24 + len(line.text.encode())
        recency = 1 + 0.3 * index / len(lines)
        return round(line.weight * recency * sum(worth[term] for term in sorted(line.terms)) / size**0.8, 6)

    queue = [(-gain(index), index) for index, line in enumerate(lines) if not _is_filler(line)]
    heapq.heapify(queue)
    chosen: list[int] = []
    seen: set[tuple[str, str]] = set()
    room, misses = limit, 0
    while queue and room > 3 and misses < 12:
        _, index = heapq.heappop(queue)
        line = lines[index]
        if queue and (now := -gain(index)) > queue[0][0]:
            heapq.heappush(queue, (now, index))
            continue
        if (line.speaker, line.text) in seen:
            continue
        heading = tokens.count(line.speaker) + 2
        line.text = _cut(line.text, max(min(MAX_SENTENCE, max(limit // 3, 48), limit - heading), 1))
        cost = tokens.count(line.text) + heading
        if cost > room:
            misses += 1
            continue
        room -= cost
        chosen.append(index)
        seen.add((line.speaker, line.text))
        for term in line.terms:
            worth[term] *= 0.35
    return chosen


def _is_filler(line: Line) -> bool:
    return not line.terms or (line.weight < 0.42 and len(line.terms) < 3 and line.speaker != TOOL)


def _written(lines: list[Line]) -> str:
    rows: list[str] = []
    previous = ""
    for line in lines:
        if line.speaker and line.speaker == previous:
            rows[-1] += ("; " if previous == TOOL else JOINS.get(rows[-1][-1], "; ")) + line.text
        else:
            rows.append(f"{line.speaker}: {line.text}" if line.speaker else line.text)
        previous = line.speaker
    return "\n".join(rows)


def _cut(text: str, limit: int) -> str:
    if tokens.count(text) <= limit:
        return text
    for size in range(limit - 1, 0, -1):
        start = tokens.first(text, size)
        # Half an id would pass for a whole one.
        start = re.sub(r"(?<=[^!-~])[!-~]{1,40}$", "", start).rstrip()
        if tokens.count(start + "…") <= limit:
            return start + "…"
    return "…"
