"""One search, from the query to the messages."""

from collections.abc import Iterator
from itertools import chain

from conversations.records import Head
from conversations.search import Hit, evidence, index, ranking, terms
from conversations.search.question import Question
from conversations.search.shelves import shelf_of
from conversations.stores import store_of
from spaces.scopes import Ref

BATCH = 1000


def hits(ref: Ref, head: Head, q: str, max_tokens: int, before: int | None) -> Iterator[Hit]:
    question, store = Question.parse(q), store_of(ref.space)
    size = head.last_seq if before is None else min(head.last_seq, before - 1)
    if size < 1 or not question.weights:
        return
    pages = {terms.page_of(terms.term(word)) for word in question.weights}
    found = evidence.gather(question, index.blocks(shelf_of(store), head, pages), size, head.rewound)
    ranked = ranking.rank(question, found, max_tokens)
    details = {seq: (rank, is_match) for rank, (seq, is_match) in enumerate(ranked, 1)}
    seqs = sorted(details)
    batches = (store.entries_at(head, seqs[start : start + BATCH]) for start in range(0, len(seqs), BATCH))
    for entry in chain.from_iterable(batches):
        # The log has the last word: a message may have been redacted or replaced since it was ranked.
        if entry.tokens <= max_tokens and not entry.traits.redacted:
            max_tokens -= entry.tokens
            yield Hit(entry, *details[entry.seq])
