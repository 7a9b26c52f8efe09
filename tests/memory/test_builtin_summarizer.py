from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import shapes, tokens
from summarizer import builtin
from tests.support.space import assistant, user

BOOKING = {"name": "book_hotel", "arguments": '{"city": "Porto", "nights": 2}'}
TRIP = [
    user("Hello there! I need a hotel in Lisbon for two nights."),
    assistant("Thank you, I am happy to help with that. Lisbon is lovely at this time of year."),
    user("Actually, make it Porto instead."),
    {"role": "assistant", "tool_calls": [{"id": "c", "function": BOOKING}], "reasoning_content": "Secret."},
    {"role": "tool", "tool_call_id": "c", "content": '{"status": "confirmed", "text": "' + "x " * 99 + '"}'},
    assistant("Your room has been booked. Is there anything else that I can assist you with today?"),
    user("Thanks!"),
]


def summary(messages, limit):
    return builtin.summarize([shapes.read(message) for message in messages], limit)


def test_it_keeps_the_request_the_change_and_the_action_in_order():
    assert summary(TRIP, 58).splitlines() == [
        "User: I need a hotel in Lisbon for two nights. Actually, make it Porto instead.",
        "Tool: book_hotel(Porto, 2) → confirmed",
        "Assistant: Your room has been booked.",
    ]


def test_thinking_and_base64_are_left_out():
    text = summary([*TRIP, user("Here: " + "QUJD" * 500)], 2000)
    assert "Secret" not in text and "QUJD" not in text


def test_speakers_go_by_their_names():
    assert summary([user("We agreed on blue.") | {"name": "Ines"}], 50) == "Ines: We agreed on blue."


def test_chinese_is_cut_at_its_own_sentence_ends():
    text = summary([user("你好。谢谢。我决定周五去故宫博物院参观。好的。")], 30)
    assert text == "User: 我决定周五去故宫博物院参观。"


def test_a_repeated_sentence_is_kept_once():
    assert summary([user("The parcel is late.")] * 50, 500) == "User: The parcel is late."


def test_condensing_keeps_speakers_and_order():
    later = "The user moved the stay to June.\n- Open: the airport transfer"
    text = builtin.condense([summary(TRIP, 200), later], 60)
    assert text.startswith("User: ")
    assert text.index("Porto instead") < text.index("June")


def test_summaries_that_fit_are_joined_unchanged():
    assert builtin.condense(["One thing.", "Another."], 50) == "One thing.\nAnother."


def test_a_long_sentence_is_not_cut_inside_an_id():
    words = [f"AB{number}XYZ" for number in range(1000, 1040)]
    for limit in range(12, 30):
        assert set(summary([user(" ".join(words))], limit).rstrip("…").split()[1:]) <= set(words)


texts = st.lists(st.sampled_from(["Yes. ", "\n- ", "好。", "😀", "Tool: ", "; "]) | st.text(max_size=12)).map(
    "".join
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(texts, max_size=6), st.integers(1, 80))
def test_a_summary_is_never_empty_nor_over_its_limit(said, limit):
    for text in (summary(map(user, said), limit), builtin.condense(said, limit)):
        assert text.strip() and "\x00" not in text
        assert tokens.count(text) <= limit
