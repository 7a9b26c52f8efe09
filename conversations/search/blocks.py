"""The index of one fixed range of messages, and the pages that it is stored as.

A posting is 64 bits: the term (40), the message's place in the block (16) and how often it has the term (8).
A full block is split into pages by term, so a search loads only a sliver of it. The block that is still
growing is one page.
"""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from conversations.records import Entry
from conversations.search import lexicon, terms
from conversations.search.layout import BLOCK, FRONT, PAGES, SIZE
from conversations.search.text import speaker_and_text

Array = NDArray[Any]

POSTING = np.dtype("<u8")
# `tokens` is 0 for a message with nothing to find, and `speaker` is 0 when nobody is named.
PROFILE = np.dtype([("tokens", "<u4"), ("speaker", "u1"), ("marks", "u1"), ("novelty", "<f2")])
FIRST_PERSON, DATED, ASKS = 1, 2, 4

MAX_SPEAKERS = 256
PIECE = 50_000  # characters that are split into words at a time
MAX_PENDING = 500_000


class Front(msgspec.Struct, array_like=True):
    """The page that every search loads."""

    speakers: list[str]
    profiles: bytes
    postings: bytes


_decode_front = msgspec.msgpack.Decoder(Front).decode


@dataclass
class Block:
    speakers: list[str] = field(default_factory=lambda: [""])
    profiles: Array = field(default_factory=lambda: np.empty(0, PROFILE))
    postings: Array = field(default_factory=lambda: np.empty(0, POSTING))  # sorted

    @classmethod
    def from_pages(cls, pages: dict[int, bytes]) -> "Block":
        if FRONT not in pages:
            return cls()
        front = _decode_front(pages[FRONT])
        postings = front.postings or b"".join(pages[page] for page in sorted(pages) if page < PAGES)
        return cls(front.speakers, np.frombuffer(front.profiles, PROFILE), np.frombuffer(postings, POSTING))

    def pages(self) -> dict[int, bytes]:
        pages, loose = {}, self.postings
        if len(self.profiles) == BLOCK:
            cuts = self.postings.searchsorted(np.arange(1, PAGES, dtype=POSTING) << 56)
            pages = {page: part.tobytes() for page, part in enumerate(np.split(loose, cuts)) if len(part)}
            loose = loose[:0]
        front = Front(self.speakers, self.profiles.tobytes(), loose.tobytes())
        return pages | {FRONT: msgspec.msgpack.encode(front), SIZE: b"%d" % len(self.profiles)}

    def extended(self, entries: Iterable[Entry]) -> "Block":
        builder = Builder(self)
        for entry in entries:
            builder.add(entry)
        return builder.finish()

    def family_postings(self, families: Array) -> Array:
        starts = self.postings.searchsorted(families << 32).tolist()
        ends = self.postings.searchsorted(families << 32 | 0xFFFFFFFF, "right").tolist()
        return np.concatenate([self.postings[start:end] for start, end in zip(starts, ends, strict=True)])


class Vocabulary(dict[str, int]):
    def __missing__(self, word: str) -> int:
        term = self[word] = terms.term(word)
        return term


class Builder:
    def __init__(self, base: Block) -> None:
        self.speakers = {name: number for number, name in enumerate(base.speakers)}
        self.profiles = np.zeros(BLOCK, PROFILE)
        self.profiles[: len(base.profiles)] = base.profiles
        self.size = len(base.profiles)
        self.parts = [base.postings]
        self._start_batch()

    def add(self, entry: Entry) -> None:
        place = (entry.seq - 1) % BLOCK
        self.size = place + 1
        speaker, text = speaker_and_text(entry)
        if not text:
            return
        marks = ASKS * text.endswith(("?", "？"))
        for piece in _pieces(text):
            words = terms.words(piece)
            marks |= FIRST_PERSON * (not lexicon.FIRST_PERSON.isdisjoint(words))
            marks |= DATED * (not lexicon.TIME.isdisjoint(words))
            self.terms.extend(map(self.vocabulary.__getitem__, words))
            self.places.append(place)
            self.lengths.append(len(words))
            if len(self.terms) > MAX_PENDING:
                self._end_batch()
        if len(self.speakers) < MAX_SPEAKERS:
            self.speakers.setdefault(speaker, len(self.speakers))
        self.profiles[place] = entry.tokens, self.speakers.get(speaker, 0), marks, 0

    def finish(self) -> Block:
        self._end_batch()
        postings = np.sort(np.concatenate(self.parts), kind="stable")  # which merges sorted runs
        profiles = self.profiles[: self.size]
        if self.size:
            profiles["novelty"] = _novelty(postings, self.size)
        return Block(list(self.speakers), profiles, postings)

    def _start_batch(self) -> None:
        self.vocabulary, self.terms = Vocabulary(), array("Q")
        self.places: list[int] = []
        self.lengths: list[int] = []

    def _end_batch(self) -> None:
        places = np.repeat(np.array(self.places, POSTING), self.lengths)
        pairs, counts = np.unique(np.array(self.terms, POSTING) << 16 | places, return_counts=True)
        self.parts.append(pairs << 8 | np.minimum(counts, 255).astype(POSTING))
        self._start_batch()


def _pieces(text: str) -> Iterator[str]:
    # They overlap, so that a word on a boundary is whole in one of them.
    return (text[start : start + PIECE + 200] for start in range(0, len(text), PIECE))


def _novelty(postings: Array, size: int) -> Array:
    """How many of each message's terms are in at most one other message, against the block's average."""
    edges = np.flatnonzero(np.diff(postings >> 24)) + 1
    spread = np.diff(edges, prepend=0, append=len(postings))
    rare = postings[np.repeat(spread <= 2, spread)]
    counts = 1 + np.minimum(np.bincount((rare >> 8 & 0xFFFF).astype(np.intp), minlength=size), 20)
    return np.asarray(counts / counts.mean())
