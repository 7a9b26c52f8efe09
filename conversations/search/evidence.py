"""Gathers from the blocks what ranking needs: where each term of a question occurs, and who speaks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from conversations.search import terms
from conversations.search.blocks import PROFILE, Array, Block
from conversations.search.layout import BLOCK
from conversations.search.question import Question

RELATIVE = 0.3  # the most that another word of a term's family counts for
# In fewer messages than this, "Note: ..." is a way to begin a sentence, and not a speaker.
MIN_LABELLED = 0.25


@dataclass
class Term:
    """Places count from 0, and one may be listed twice."""

    weight: float
    places: Array
    counts: Array
    exact: Array  # the places of the word itself, without its relatives


@dataclass
class Evidence:
    terms: list[Term]
    profiles: Array
    named: Array  # for each message, how much the question is about its speaker


def gather(
    question: Question, blocks: Iterable[Block], size: int, hidden: Iterable[tuple[int, int]]
) -> Evidence:
    """Looks at the first `size` messages, apart from the `hidden` ranges of seqs."""
    families = np.unique(np.array([terms.term(word) >> 8 for word in question.weights], np.uint64))
    profiles = np.zeros(size, PROFILE)
    found, places, speakers = [], [], []
    for start, block in zip(range(0, size, BLOCK), blocks, strict=False):
        part = block.profiles[: size - start]
        profiles.view(np.uint64)[start : start + len(part)] = part.view(
            np.uint64
        )  # far quicker than by field
        found.append(block.family_postings(families))
        places.append((found[-1] >> 8 & 0xFFFF).astype(np.intp) + start)
        speakers.append(block.speakers)
    for first, last in hidden:
        profiles["tokens"][first - 1 : last] = 0
    postings, place = np.concatenate(found), np.concatenate(places)
    visible = (place < size) & (profiles["tokens"].take(place, mode="clip") > 0)
    postings, place = postings[visible], place[visible]

    is_labelled = np.count_nonzero(profiles["speaker"]) >= MIN_LABELLED * np.count_nonzero(profiles["tokens"])
    named = question.named(set().union(*speakers)) if is_labelled else {}
    # A speaker's name says whose messages to prefer. As a term it would find those who address them.
    names = {word for speaker in named for word in terms.words(speaker)}
    topic = {word: weight for word, weight in question.weights.items() if word not in names}
    occurring = _terms(topic, postings, place) or _terms(question.weights, postings, place)
    return Evidence(occurring, profiles, _by_message(named, speakers, profiles))


def _terms(weights: dict[str, float], postings: Array, places: Array) -> list[Term]:
    families, found = (postings >> 32).astype(np.uint32), []
    for term, weight in {terms.term(word): weight for word, weight in weights.items()}.items():
        members = np.flatnonzero(families == term >> 8)
        if len(members):
            is_exact = postings[members] >> 24 == term
            exact = places[members[is_exact]]
            # Common relatives must not drown a rare word.
            relative = RELATIVE * min(max(len(exact), 1) / max(len(members) - len(exact), 1), 1)
            counts = (postings[members] & 0xFF) * np.where(is_exact, 1, relative)
            found.append(Term(weight, places[members], counts, exact))
    return found


def _by_message(named: dict[str, float], speakers: list[list[str]], profiles: Array) -> Array:
    weights = np.zeros(len(profiles), np.float32)
    if named:
        for start, names in zip(range(0, len(profiles), BLOCK), speakers, strict=True):
            table = np.array([named.get(name, 0) for name in names])
            weights[start : start + BLOCK] = table[profiles["speaker"][start : start + BLOCK]]
    return weights
