"""Ranks messages by the share of the answer that each is expected to hold, per token.

The answer is either one message or a passage of unknown length. Every message, and every passage of each
width, is weighed by how much denser the question's terms are there than in the whole conversation. So terms
that meet in one message select that message, and terms that recur over a stretch select the stretch.
"""

from dataclasses import dataclass

import numpy as np

from conversations.search.blocks import ASKS, DATED, FIRST_PERSON, Array
from conversations.search.evidence import Evidence
from conversations.search.question import Question

SMOOTHING = 100  # tokens added to each length, so that one word in a very short message is not decisive

WIDTHS = np.array([2, 4, 8, 16, 32, 64, 128])[:, None]
PASSAGE_TOKENS, PASSAGE_SPREAD = 650, 1.5  # a log-normal guess at a passage's length
PASSAGE_SPEAKER = 2

FOCUS = 1.5  # how much denser the terms are in a message that is the answer than in a passage that is
# What a term counts for when it is not in the message itself, by how many messages earlier it came.
NEARBY = {1: 0.25, -1: 0.1, 2: 0.05, -2: 0.05}
SURROUNDINGS = 0.015  # the same, anywhere in the 16 messages around it

# Log odds that a message is the answer.
BY_SPEAKER, ABOUT_SELF, HAS_DATE = 2.5, 0.7, 1.2
# Log odds that the answer is one message and not a passage.
ONE_MESSAGE, IF_BROAD, IF_PERSONAL = -1, -2, 5
PARTY_SHARE = 0.42  # someone who sends this share of the messages is one side of a dialogue

BIN = 16
SHORTLIST_ABOVE = 3000  # messages
NEGLIGIBLE = 0.001  # the share of the answer that is not worth the rest of the budget


@dataclass
class Excerpt:
    """The messages that are ranked. `counts` has a row for each term."""

    profiles: Array
    tokens: Array
    named: Array
    counts: Array
    weights: Array
    rarity: Array  # the conversation's tokens for each occurrence of the term


def rank(question: Question, evidence: Evidence, budget: int) -> list[tuple[int, bool]]:
    """The seqs that fit in `budget`, best first, each with whether it holds a term of the question."""
    if not evidence.terms:
        return []
    tokens = evidence.profiles["tokens"].astype(np.int64)
    rarity = (tokens.sum() / np.array([max(term.counts.sum(), 1) for term in evidence.terms])).astype(
        np.float32
    )
    places = _shortlist(evidence, tokens, rarity, budget)
    excerpt = _excerpt(evidence, places, rarity)
    is_personal = np.mean(evidence.named == 1) > PARTY_SHARE
    value = _value(question, excerpt, bool(is_personal))

    order = np.lexsort((-places, -value))
    later = np.cumsum((value * excerpt.tokens)[order][::-1])[::-1]
    is_match = excerpt.counts.sum(axis=0) > 0
    order = order[(later > NEGLIGIBLE) | is_match[order]]
    is_sure = _sure(question, evidence, tokens, budget)[places[order]]
    order = np.concatenate([order[is_sure], order[~is_sure]])

    chosen = []
    for seq, cost, match in zip(
        *(a[order].tolist() for a in (places + 1, tokens[places], is_match)), strict=True
    ):
        if cost <= budget:
            budget -= cost
            chosen.append((seq, match))
    return chosen


def _sure(question: Question, evidence: Evidence, tokens: Array, budget: int) -> Array:
    """What comes first however long it is: messages with every term, if few or asked for by keyword."""
    needed = [term for term in evidence.terms if term.weight == 1] or evidence.terms
    has_all = np.ones(len(tokens), bool)
    for term in needed:
        has_all &= np.bincount(term.exact, minlength=len(tokens)) > 0
    return has_all & (question.is_keywords or bool(tokens[has_all].sum() <= budget))


def _shortlist(evidence: Evidence, tokens: Array, rarity: Array, budget: int) -> Array:
    """The places worth weighing. In a long log they are those around the best messages and stretches."""
    if len(tokens) <= SHORTLIST_ABOVE:
        return np.flatnonzero(tokens)
    bins = -(-len(tokens) // BIN)
    lengths = _sums(np.add.reduceat(tokens, np.arange(0, len(tokens), BIN)), np.array([[3]]))[0] + SMOOTHING
    single, stretch = np.zeros(bins * BIN), np.zeros(bins)
    for term, rare in zip(evidence.terms, rarity, strict=True):
        cost = tokens[term.places]
        np.add.at(
            single,
            term.places,
            term.weight * np.log1p(term.counts * rare / (cost + SMOOTHING)) * (cost <= budget),
        )
        counts = np.convolve(np.bincount(term.places // BIN, term.counts, bins), np.ones(3), "same")
        stretch += term.weight * np.log1p(counts * rare / lengths)
    single[: len(tokens)] += BY_SPEAKER * evidence.named * (single[: len(tokens)] > 0)

    wanted, kept = min(max(budget // 40, 50), 1000), np.zeros(bins, bool)
    for scores, count, reach in (single.reshape(bins, BIN).max(axis=1), wanted, 3), (stretch, wanted // 4, 7):
        best = np.zeros(bins)
        best[np.argsort(scores, kind="stable")[-count:]] = 1
        kept |= np.convolve(best * scores, np.ones(reach), "same") > 0
    return np.flatnonzero(np.repeat(kept, BIN)[: len(tokens)] & (tokens > 0))


def _excerpt(evidence: Evidence, places: Array, rarity: Array) -> Excerpt:
    columns = np.full(len(evidence.profiles), len(places))  # one past the end, for all that are left out
    columns[places] = np.arange(len(places))
    counts = [np.bincount(columns[term.places], term.counts, len(places) + 1)[:-1] for term in evidence.terms]
    profiles = evidence.profiles[places]
    weights = np.array([term.weight for term in evidence.terms], np.float32)
    tokens = profiles["tokens"].astype(np.float32)
    return Excerpt(profiles, tokens, evidence.named[places], np.array(counts, np.float32), weights, rarity)


def _value(question: Question, excerpt: Excerpt, is_personal: bool) -> Array:
    in_message, message_fit = _one_message(question, excerpt)
    in_passage, passage_fit = _passage(excerpt)
    odds = np.exp(ONE_MESSAGE + IF_BROAD * question.is_broad + IF_PERSONAL * is_personal)
    odds *= np.sqrt(message_fit / passage_fit)
    return np.asarray((odds * in_message + in_passage) / (odds + 1))


def _one_message(question: Question, excerpt: Excerpt) -> tuple[Array, float]:
    """Each message's value if the answer is one message, and how well that explains the terms."""
    marks, named = excerpt.profiles["marks"], excerpt.named
    own = excerpt.counts / (excerpt.tokens + SMOOTHING)
    around = np.array([[16]])
    lengths = _sums(excerpt.tokens, around)[0] / 16 + SMOOTHING
    density = own + SURROUNDINGS * _sums(excerpt.counts, around)[:, 0] / lengths
    density[:, 1:] += NEARBY[1] * (own * (marks & ASKS > 0))[:, :-1]  # a reply need not repeat the question
    for shift, share in NEARBY.items():
        target, source = (np.s_[shift:], np.s_[:-shift]) if shift > 0 else (np.s_[:shift], np.s_[-shift:])
        density[:, target] += share * own[:, source]
    likelihood = _likelihood(excerpt.weights @ np.log1p(FOCUS * density * excerpt.rarity[:, None]), excerpt)

    odds = named * (BY_SPEAKER + ABOUT_SELF * (marks & FIRST_PERSON > 0))
    odds += HAS_DATE * question.asks_when * (marks & DATED > 0)
    prior = np.exp(odds) * np.minimum(excerpt.tokens, 100) ** 1.5 * excerpt.profiles["novelty"]
    # Of a person, the answer may be something they said in other words. Otherwise no terms means no answer.
    chance = prior * (likelihood - (named == 0))
    return chance / chance.sum() / excerpt.tokens, float(chance.sum() / prior.sum())


def _passage(excerpt: Excerpt) -> tuple[Array, float]:
    """The same, if the answer is a passage."""
    lengths = _sums(excerpt.tokens, WIDTHS)
    score = np.zeros_like(lengths)
    for counts, weight, rarity in zip(excerpt.counts, excerpt.weights, excerpt.rarity, strict=True):
        score += weight * np.log1p(_sums(counts, WIDTHS) * (rarity / (lengths + SMOOTHING)))
    prior = np.exp(-0.5 * (np.log(lengths / PASSAGE_TOKENS) / PASSAGE_SPREAD) ** 2)
    prior *= (_sums(excerpt.named * excerpt.tokens, WIDTHS) / lengths + 0.1) ** PASSAGE_SPEAKER
    chance = prior * (_likelihood(score, excerpt) - 1)
    per_token = chance / chance.sum() / lengths
    # The passages that hold a message are centred on the mirror image of the passage centred on it.
    value = sum(_sums(row[::-1], width[None])[0, ::-1] for row, width in zip(per_token, WIDTHS, strict=True))
    return np.asarray(value), float(chance.sum() / prior.sum())


def _likelihood(score: Array, excerpt: Excerpt) -> Array:
    """The words of a long question overlap in meaning, so each counts for less."""
    return np.asarray(np.exp(score.astype(np.float64) * np.sqrt(3.5 / max(excerpt.weights.sum(), 1))))


def _sums(values: Array, widths: Array) -> Array:
    """For each width, the sum of that many values around each place."""
    size, pad = values.shape[-1], int(widths.max())
    padded = np.zeros((*values.shape[:-1], size + 2 * pad))
    padded[..., pad : pad + size] = values
    totals = padded.cumsum(axis=-1)
    starts = [(pad - 1 - width // 2, width) for width in widths.ravel().tolist()]
    sums = [totals[..., at + width : at + width + size] - totals[..., at : at + size] for at, width in starts]
    return np.stack(sums, axis=-2, dtype=values.dtype, casting="unsafe")
