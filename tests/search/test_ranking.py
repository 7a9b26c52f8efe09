"""Which messages are chosen, with no store."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import shapes
from conversations.records import Entry, Traits
from conversations.search import evidence, ranking
from conversations.search.blocks import PIECE, Block
from conversations.search.layout import BLOCK
from conversations.search.question import Question
from tests.support.space import user


def entries_of(messages):
    messages = [user(message) if isinstance(message, str) else message for message in messages]
    costs = [shapes.read(message).count_tokens() for message in messages]
    return [Entry(n + 1, 0, costs[n], 0, Traits("user"), json.dumps(m)) for n, m in enumerate(messages)]


def ranked(messages, q, budget=2000):
    entries, question = entries_of(messages), Question.parse(q)
    blocks = [Block().extended(entries[at : at + BLOCK]) for at in range(0, len(entries), BLOCK)]
    found = evidence.gather(question, blocks, len(entries), [])
    return [seq for seq, _ in ranking.rank(question, found, budget)]


def chatter(count):
    rng = random.Random(count)
    return [" ".join(f"w{rng.randrange(300)}" for _ in range(8)) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "q"),
    [
        ("We adopted two puppies.", "adopting a puppy"),
        ("I bought it on Monday.", "What did I buy?"),
        ("Un CAFÉ à Orléans", "cafe orleans"),
        ("Die Straße in Łódź", "STRASSE lodz"),
        ("It is Renée’s", "renee"),
        ("Я купил новую машину", "машина"),
        ("मुझे किताब चाहिए", "किताब"),
        ("保利剧院的地址是东直门南大街14号", "剧院在哪里？"),
        ("我家的猫叫小白", "猫"),
        ("订单号是ZFA04Y请查收", "ｚｆａ０４ｙ"),
        ("来週、京都のホテルを予約しました", "ﾎﾃﾙはどこですか"),
        ("서울에서 만나요", "서울"),
        ("Write to mia_li_3668@example.com", "mia_li_3668"),
        ("Tickets for The Who", "the who"),
        ("Done 🎉", "🎉"),
        ("Error: the disk is full", "error"),
    ],
)
def test_a_message_is_found_however_the_word_is_written(text, q):
    others = ["今天天气很好", "今日はいい天気です", "Привет", *chatter(20)]

    assert ranked([*others, text, *others], q)[0] == len(others) + 1


@pytest.mark.parametrize(
    "said",
    [
        lambda name, text: user(text) | {"name": name},
        lambda name, text: user(text) | {"name": f"{name}_Lee"},
        lambda name, text: f"{name}: {text}",
        lambda name, text: f"[8 May, 1:56 pm] Dr. {name} Lee (guest): {text}",
    ],
)
def test_a_named_speaker_is_preferred_to_one_who_addresses_them(said):
    log = [said(["Ada", "Bob"][n % 2], text) for n, text in enumerate(chatter(100))]
    log[20] = said("Ada", "I paint boats, Bob.")
    log[71] = said("Bob", "I paint horses, Ada.")

    assert ranked(log, "What does Ada paint?")[0] == 21
    assert ranked(log, "What does Bob paint?")[0] == 72


def test_terms_that_recur_select_the_stretch_and_terms_that_meet_select_each_message():
    log = chatter(600)
    for place in range(300, 330, 5):
        log[place] += " battery" if place % 2 else " solar"
    for place in (50, 150, 500):
        log[place] += " kayak trip"

    assert set(ranked(log, "What was said of the solar battery?", 900)) >= set(range(301, 327))
    assert set(ranked(log, "When was the kayak trip?", 900)) >= {51, 52, 151, 152, 501, 502}


def test_a_long_log_gives_up_its_rare_word_among_common_ones():
    log = [f"{text} refund" for text in chatter(3 * BLOCK)]
    log[BLOCK - 1] = "The kayak refund is late."

    assert ranked(log, "What about the refund for my kayak?", 200)[0] == BLOCK
    assert BLOCK + 1 in ranked(log, "What about the refund for my kayak?", 200)


def test_a_word_on_the_boundary_of_a_huge_message_is_whole():
    assert ranked(["a " * (PIECE // 2 - 2) + "kayak " + "b " * 500], "kayak", PIECE) == [1]


def test_a_long_query_keeps_its_codes():
    prose = " ".join(f"{a}{b}ish" for a in "abcdefghijklmnop" for b in "abcdefghijklmnop")

    assert ranked([*chatter(9), "ZFA04Y"], f"{prose * 60} ZFA04Y")[0] == 10


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(max_size=30), min_size=1, max_size=12), st.text(max_size=9), st.integers(1, 200))
@pytest.mark.filterwarnings("error")
def test_any_text_gives_distinct_messages_within_the_budget(log, extra, budget):
    q = f"{log[0]} {extra}"
    seqs = ranked(log, q, budget) if Question.parse(q).weights else []

    assert len(set(seqs)) == len(seqs)
    assert sum(entries_of(log)[seq - 1].tokens for seq in seqs) <= budget
