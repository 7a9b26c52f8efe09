"""The promises, on seeded random conversations in every shape."""

import random

import pytest

from conversations import shapes
from conversations.window import window
from spaces.errors import ApiError
from tests.support.dialects import DIALECTS, generate
from tests.support.offline import Offline
from tests.support.promises import assert_sound, omitted

SEEDS = range(4)
dialects = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)


def some_window(chance, **settings):
    size = chance.choice([{"turns": chance.randint(1, 6)}, {"tokens": chance.randint(60, 600)}])
    return window(**size, trigger=chance.choice([0.3, 0.8, 1]), summary_tokens=120, **settings)


@dialects
@pytest.mark.parametrize("seed", SEEDS)
def test_every_context_is_valid_gapless_and_within_its_cap(dialect, seed):
    chance = random.Random(seed)
    conversation = Offline(some_window(chance, summarize=seed % 3 > 0, recursive=seed % 2 == 0))
    for message in generate(dialect, seed, 14):
        conversation.append(message)
        if chance.random() < 0.3:
            conversation.fold()
        assert_sound(conversation.context(), conversation.written)
        cap = chance.choice([chance.randint(1, 60), chance.randint(60, 700)])
        try:
            context = conversation.context(cap)
        except ApiError:
            assert sum(conversation.log[seq - 1].tokens for seq in conversation.head.pins) > cap
            continue
        assert_sound(context, conversation.written)
        assert sum(shapes.read(m).count_tokens() for m in context["messages"]) == context["tokens"] <= cap


@dialects
@pytest.mark.parametrize("seed", SEEDS)
def test_between_folds_the_context_only_grows_at_its_end(dialect, seed):
    conversation = Offline(window(turns=random.Random(seed).randint(2, 6), tokens=900, summary_tokens=150))
    before = []
    for message in generate(dialect, seed, 16, mishaps=False):
        conversation.append(message)
        folded = conversation.fold()
        context = conversation.context()
        assert folded or context["messages"][: len(before)] == before
        assert not omitted(context) - omitted(context, "orphaned_reasoning")
        before = context["messages"]
    assert len(conversation.cuts) > 1


@dialects
@pytest.mark.parametrize("seed", SEEDS)
def test_folds_cover_each_message_once_and_never_part_a_call_from_its_results(dialect, seed):
    chance = random.Random(seed)
    conversation = Offline(some_window(chance))
    conversation.writer.chunk = chance.choice([50, 300, 5000])
    for message in generate(dialect, seed, 25, mishaps=False):
        conversation.append(message)
        if chance.random() < 0.1:
            conversation.fold()
            assert not omitted(conversation.context(), "orphaned_result", "backlog")
    conversation.fold()
    folded = [entry.seq for cut in conversation.cuts for entry in cut.entries]
    assert folded == list(range(1, conversation.head.folded_seq + 1))
    assert conversation.head.live_tokens == sum(entry.weight for entry in conversation.log[len(folded) :])
    for cut in conversation.cuts:
        assert cut.entries[-1].traits.role != "reasoning"
        assert conversation.log[cut.entries[-1].seq].traits.role != "tool"


@dialects
def test_a_tool_pair_survives_every_window_size_and_cap(dialect):
    messages = [
        *dialect.user("Where is it?"),
        *dialect.call("c1"),
        *dialect.answer("c1"),
        *dialect.say("Here."),
    ]
    for size in range(1, 70):
        for summarize in (True, False):
            conversation = Offline(window(tokens=size, summarize=summarize))
            conversation.append(*messages)
            conversation.fold()
            assert_sound(conversation.context(), messages)
        whole = Offline(window())
        whole.append(*messages)
        assert_sound(whole.context(size), messages)
        assert whole.context(size)["tokens"] <= size
