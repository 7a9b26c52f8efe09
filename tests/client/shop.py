"""The story that every framework's agent plays: each turn asks for an order, and a tool looks it up."""

import re

TURNS = 10
INSTRUCTIONS = "You work for the parcel desk."
ADK_SCOPE = ["app_name", "user_id", "session_id"]
ORDER = re.compile(r"order-\d+")


def question(number):
    return f"Where is order-{number}?"


def look_up(order: str) -> str:
    """Find an order."""
    return f"{order} has shipped"


def order_in(text):
    return ORDER.findall(str(text))[-1]


def summarize_orders(request):
    orders = dict.fromkeys(ORDER.findall(request.text))
    return f"The customer asked about these, and each had shipped: {', '.join(orders)}."


def expected(number):
    """One whole turn, as (role, text) pairs."""
    order = f"order-{number}"
    return [
        ("user", question(number)),
        ("call", order),
        ("result", look_up(order)),
        ("assistant", f"{order} is due"),
    ]


def check_last_input(seen, conversation, model):
    """`seen` is the model's last input: the summary, then whole turns, with no turn missed or repeated."""
    (role, summary), *recent = seen
    assert role == "user" and "The customer asked about these" in summary
    first = int(order_in(recent[0][1]).removeprefix("order-"))
    assert first > 4 and len(model.requests) >= 2
    assert set(ORDER.findall(summary)) == {f"order-{number}" for number in range(1, first)}
    assert recent == [pair for number in range(first, TURNS + 1) for pair in expected(number)][:-1]
    assert [entry.turn for entry in conversation.log()] == sorted(list(range(1, TURNS + 1)) * 4)
