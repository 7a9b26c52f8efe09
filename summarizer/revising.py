"""Works out the summary's next state: a new or redone segment, and the merges that keep it in budget.

Nothing here reads or writes a store, so it can take as long as the model does.
"""

import time
from itertools import groupby

from msgspec.structs import replace

from conversations import facts, tokens
from conversations.records import Entry, Fact, Head, Segment
from conversations.window import Window
from summarizer import builtin
from summarizer.cutting import Cut
from summarizer.writers import Writer, Written

# Neighbours of like depth merge first. With room for this many, depth is at most 8 after 500 folds.
SLOTS = 6
SHALLOW = 2
SHORTEST_TARGET = 24
WORTH_HALVING = 80  # tokens: halving less than this would lose much and save little


class Revision:
    def __init__(self, head: Head, window: Window, active: list[Segment], writer: Writer) -> None:
        self.head, self.window, self.writer = head, window, writer
        self.active = list(active)
        self.changed: dict[int, Segment] = {}
        self.last_id = head.last_segment
        self.folded: Segment | None = None

    def fold(self, cut: Cut) -> None:
        entries = cut.entries
        start = next(entry.seq for entry in entries if self.head.folded_seq or not entry.traits.preamble)
        segment = self._new(start, entries[-1].seq, turns_done=cut.turns_done, request_seq=cut.request_seq)
        segment.source_tokens = sum(entry.weight for entry in entries)
        self.folded = self._from_messages(segment, entries)
        self.active.append(self.folded)

    def redo(self, segment: Segment, entries: list[Entry], parts: list[Segment]) -> None:
        """`segment` again, from its parts if it has any, and otherwise from its messages."""
        redone = self._from_parts(segment, parts) if parts else self._from_messages(segment, entries)
        self.active = [redone if other.id == redone.id else other for other in self.active]

    def compact(self) -> None:
        """Each round leaves fewer segments or a shorter one, so the model calls are bounded."""
        if any(segment.erased for segment in self.active):
            return
        budget = self._prose_budget()
        while sum(segment.tokens for segment in self.active) > budget:
            if len(self.active) == 1:
                self._shorten(self.active[0], budget)
                return
            if not self.window.recursive:
                self._put(replace(self.active.pop(0), state="retired"))
                continue
            run, largest = self._neighbours(), max(self.active, key=lambda segment: segment.tokens)
            share = max(budget // (SLOTS - 1), 2)
            # A few overlong segments would be merged again and again, each time one level deeper.
            crowded = len(self.active) < SLOTS and largest.tokens > share
            if crowded and (run[0].depth != run[-1].depth or run[0].depth >= SHALLOW):
                self._shorten(largest, share)
            else:
                self._merge(run)

    def _neighbours(self) -> list[Segment]:
        """The run of one depth whose merge is shallowest, or the two newest, as far as one call takes."""
        runs = [list(run) for _, run in groupby(self.active, key=lambda segment: segment.depth)]
        choices = [*(run for run in runs if len(run) > 1), self.active[-2:]]
        run = min(choices, key=lambda run: max(segment.depth for segment in run))
        while len(run) > 2 and sum(segment.tokens + 10 for segment in run) > self.writer.chunk:
            run.pop()
        return run

    def _merge(self, parts: list[Segment]) -> None:
        last = parts[-1]
        merged = self._new(
            parts[0].from_seq, last.to_seq, turns_done=last.turns_done, request_seq=last.request_seq
        )
        merged.depth = max(part.depth for part in parts) + 1
        merged.parts = [part.id for part in parts]
        merged.source_tokens = sum(part.source_tokens for part in parts)
        start = self.active.index(parts[0])
        self.active[start : start + len(parts)] = [self._from_parts(merged, parts)]
        for part in parts:
            self._put(replace(part, state="replaced"))

    def _shorten(self, segment: Segment, limit: int) -> None:
        text = builtin.condense([segment.text], max(limit - 1, 1))
        note = segment.note
        if segment.model and not note:
            note = (
                f"The model wrote {segment.tokens - 1} tokens where {limit} fit, so the built-in summarizer "
                "shortened it. Raise the summary's budget, or ask for less in the prompt."
            )
        shortened = replace(segment, text=text, tokens=min(tokens.count(text) + 1, limit), note=note)
        self.active[self.active.index(segment)] = self._put(shortened)

    def _from_messages(self, segment: Segment, entries: list[Entry]) -> Segment:
        told = [
            e for e in entries if not (e.traits.preamble or e.traits.redacted or self.head.is_rewound(e.seq))
        ]
        readings = [
            (entry.seq, entry.reading()) for entry in told if entry.traits.role not in ("event", "reasoning")
        ]
        found = facts.extract(readings)
        source = sum(entry.tokens for entry in told)
        target = self._target(found, max(source // 2, min(source, WORTH_HALVING)))
        target = max(target, self._spare(segment, found, source))
        written = (
            self.writer.summarize([reading for _, reading in readings], source, target)
            if readings
            else Written("")
        )
        return self._written(segment, written, found, [])

    def _from_parts(self, segment: Segment, parts: list[Segment]) -> Segment:
        found = facts.merge(part.facts for part in parts)
        texts = [part.text for part in parts if part.text]
        source = sum(part.tokens for part in parts)
        target = max(self._target(found, source), self._spare(segment, found, source))
        return self._written(
            segment, self.writer.condense(texts, target) if texts else Written(""), found, parts
        )

    def _written(
        self, segment: Segment, written: Written, found: list[Fact], parts: list[Segment]
    ) -> Segment:
        provisional = self.writer.provisional or any(part.provisional for part in parts)
        return self._put(
            replace(
                segment,
                **written._asdict(),
                tokens=tokens.count(written.text) + 1,  # and the blank line after it
                facts=facts.select(found, self.window.summary_tokens),
                model=self.writer.model,
                provisional=provisional,
                redo=provisional or any(part.redo for part in parts),
                erased=False,
                note="",
                created_at=time.time(),
            )
        )

    def _target(self, found: list[Fact], most: int) -> int:
        budget = self._prose_budget(found)
        return max(min(budget // SLOTS, most), min(SHORTEST_TARGET, budget - 1))

    def _spare(self, segment: Segment, found: list[Fact], source: int) -> int:
        """A first merge may use the room that deeper ones do not need yet, less that of two more folds."""
        if segment.depth != 1:
            return 0
        budget = self._prose_budget(found)
        others = sum(
            each.tokens
            for each in self.active
            if each.to_seq < segment.from_seq or each.from_seq > segment.to_seq
        )
        return min(source // 2, budget // 2, budget - others - 2 * budget // SLOTS)

    def _prose_budget(self, more: list[Fact] | None = None) -> int:
        known = facts.merge([*(segment.facts for segment in self.active), more or []])
        return facts.prose_budget(self.window.summary_tokens, known)

    def _new(self, from_seq: int, to_seq: int, **fields: int) -> Segment:
        self.last_id += 1
        segment = Segment(id=self.last_id, from_seq=from_seq, to_seq=to_seq, text="", tokens=0)
        return replace(segment, **fields)

    def _put(self, segment: Segment) -> Segment:
        self.changed[segment.id] = segment
        return segment
