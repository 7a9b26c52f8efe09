"""What a query asks for: its terms, whom it is about, and whether it wants a fact or a discussion."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from conversations.search import lexicon, terms

MAX_CHARACTERS = 100_000
MAX_TERMS = 32
WEAK = 0.2  # the weight of a framing word, and of a lone character from a longer run
LATER_SPEAKER = 0.5  # a question is mostly about the first person that it names

CAPITALIZED = re.compile(r"(?<=\s)[^\W\d_a-z]\w*")


@dataclass(frozen=True)
class Question:
    words: list[str]
    proper: frozenset[str]  # the words that were capitalized, other than the first
    weights: dict[str, float]

    @classmethod
    def parse(cls, q: str) -> "Question":
        q = q.strip()[:MAX_CHARACTERS]
        words = terms.words(q)
        chosen = [word for word in words if not terms.is_stop(word)] or words
        # Of a long text, keep what is likeliest to be rare: codes, and then long words.
        chosen = sorted(dict.fromkeys(chosen), key=lambda word: (word.isalpha(), -len(word)))[:MAX_TERMS]
        proper = frozenset(terms.words(" ".join(CAPITALIZED.findall(q))))
        return cls(words, proper, {word: WEAK if _is_weak(word) else 1 for word in chosen})

    @property
    def is_broad(self) -> bool:
        return not lexicon.BROAD.isdisjoint(self.words)

    @property
    def is_keywords(self) -> bool:
        return not self.is_broad and not any(map(terms.is_stop, self.words))

    @property
    def asks_when(self) -> bool:
        return self.words[:1] == ["when"] or self.words[:2] == ["how", "long"]

    def named(self, speakers: Iterable[str]) -> dict[str, float]:
        """The speakers whom it names, in full or by a capitalized part, and how much it is about each."""
        said = {word for word in self.words if word in self.proper or not terms.is_stop(word)}
        names = {speaker: set(terms.words(speaker)) - lexicon.TITLES for speaker in speakers}
        found = {speaker: name for speaker, name in names.items() if name and name <= said}
        parts = self.proper.difference(*found.values())
        found |= {speaker: name & parts for speaker, name in names.items() if name & parts}
        places = {
            speaker: min(map(self.words.index, name & said)) for speaker, name in found.items() if name & said
        }
        first = min(places.values(), default=0)
        return {speaker: 1 if place == first else LATER_SPEAKER for speaker, place in places.items()}


def _is_weak(word: str) -> bool:
    return word in lexicon.FRAMING or (len(word) == 1 and bool(terms.RUN.match(word)))
