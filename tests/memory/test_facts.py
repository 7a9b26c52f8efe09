import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations import facts, shapes, tokens
from conversations.records import Fact
from tests.support.space import assistant, user


def result(content, name=""):
    text = content if isinstance(content, str) else json.dumps(content)
    return {"role": "tool", "tool_call_id": "call_1", "name": name, "content": text}


def call(**arguments):
    function = {"name": "act", "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "call_1", "function": function}]}


def extracted(*messages):
    return facts.extract((seq, shapes.read(message)) for seq, message in enumerate(messages, 1))


def labelled(*messages):
    return {fact.value: fact.label for fact in extracted(*messages)}


@pytest.mark.parametrize(
    "text, label, value",
    [
        ("My reservation ID is ZFA04Y.", "reservation id", "ZFA04Y"),
        ("The booking code is QWERTZ, I think", "booking code", "QWERTZ"),
        ("- **Order:** #W2378156", "order", "#W2378156"),
        ("Sure, it's noor_haddad_71.", "id", "noor_haddad_71"),
        ("We meet in room 12", "room", "12"),
        ("The invoice total was $1,234.50.", "invoice total", "$1,234.50"),
        ("Der Preis ist 1.299,00 €.", "preis", "1.299,00 €"),
        ("Our price goal is twenty five Euro", "price goal", "twenty five Euro"),
        ("The deadline is March 3rd, 2027.", "deadline", "March 3rd, 2027"),
        ("La livraison est le 14 juillet 2027.", "livraison", "14 juillet 2027"),
        ("Write to a.b+c@mail.example.org.", "write", "a.b+c@mail.example.org"),
        ("My phone is +44 20 7946 0958.", "phone", "+44 20 7946 0958"),
        ("(The wiki: https://example.org/a_(b)?x=1).", "wiki", "https://example.org/a_(b)?x=1"),
        ("I live at 12 Elm Row Road, Leeds, 90210.", "live", "12 Elm Row Road, Leeds, 90210"),
        ("Meine Adresse ist Lindenstraße 5, 10115 Berlin", "adresse", "Lindenstraße 5, 10115 Berlin"),
        ("IBAN DE89 3704 0044 0532 0130 00", "iban", "DE89 3704 0044 0532 0130 00"),
        (
            "Trace 550e8400-e29b-41d4-a716-446655440000 failed",
            "trace",
            "550e8400-e29b-41d4-a716-446655440000",
        ),
        ("The host is 192.0.2.7:8080.", "host", "192.0.2.7:8080"),
        ("It costs 1 200 kr.", "costs", "1 200 kr"),
        ("The bug is in src/app/main.py.", "bug", "src/app/main.py"),
        ("My username is noor_haddad", "username", "noor_haddad"),
        ("Meet at 21B Baker Street, London NW1 6XE", "meet", "21B Baker Street, London NW1 6XE"),
        ("ราคา 300 บาท", "ราคา", "300 บาท"),
        ("地址是北京市东城区长安街。", "address", "北京市东城区长安街"),
        ("我的订单号是A83920，谢谢", "订单号", "A83920"),
        ("门票价格是40元。", "门票价格", "40元"),
        ("电话是010-65001188。", "电话", "010-65001188"),
        ("知道，是北京市东城区景山前街4号。", "address", "北京市东城区景山前街4号"),
        ("予約は2027年3月5日です", "予約", "2027年3月5日"),
        ("Мой номер заказа 4471-АБ", "номер заказа", "4471-АБ"),
    ],
)
def test_a_value_in_prose_is_found_with_the_words_that_name_it(text, label, value):
    assert labelled(user(text)) == {value: label}


def test_shouting_and_small_counts_are_not_facts():
    assert labelled(user("PLEASE HURRY, we are 3 people and this is the 2nd time, in a 3-star hotel")) == {}


def test_json_values_are_labelled_with_their_keys():
    order = {
        "order_id": "#W55",
        "items": [{"id": 4202497723, "colour": "dark_red"}],
        "codes": ["AQLBTL", "K7I60"],
    }
    assert labelled(result(order)) == {
        "#W55": "order_id",
        "4202497723": "items.id",
        "AQLBTL": "codes",
        "K7I60": "codes",
    }


def test_an_amount_keeps_its_digits_and_names_its_record():
    found = extracted(result('{"cards": {"gift_9001": {"balance": 12.50}}}'))
    assert facts.render(found) == "cards: gift_9001\nbalance: 12.50 (gift_9001)"
    assert msgspec.json.decode(msgspec.json.encode(found), type=list[Fact]) == found


def test_the_parts_of_an_address_stay_together():
    address = {"street": "9 Mill Lane", "city": "Leeds", "zip": "77243"}
    assert labelled(result({"address": address})) == {"9 Mill Lane, Leeds, 77243": "address", "77243": "zip"}


def test_a_bare_result_is_labelled_with_its_tool():
    assert labelled(result("noor_haddad_71", "find_user")) == {"noor_haddad_71": "find_user"}


@pytest.mark.parametrize(
    "text",
    ['{"ticket": "TK-4471", "cut', "{'ticket': 'TK-4471'}", json.dumps({"body": '{"ticket": "TK-4471"}'})],
)
def test_broken_or_wrapped_json_still_gives_its_values(text):
    assert labelled(result(text)) == {"TK-4471": "ticket"}


def test_a_key_is_a_better_label_than_a_guess_and_repeats_are_counted():
    [fact] = extracted(user("It should be under ZFA04Y"), call(reservation_id="ZFA04Y"), assistant("Hm."))
    assert (fact.label, fact.seq, fact.uses) == ("reservation_id", 2, 2)


def test_merging_leaves_its_arguments_alone():
    old, new = Fact("order", "A-1001", 1), Fact("order", "A-1001", 9)
    assert facts.merge([[old], [new]]) == [Fact("order", "A-1001", 9, 2)]
    assert (old.uses, new.uses) == (1, 1)


def test_thinking_and_base64_give_no_facts():
    thought = {"role": "assistant", "content": "data: " + "QUJD1" * 200, "reasoning_content": "code X91827"}
    assert extracted(thought) == []


def test_an_id_in_the_middle_of_a_huge_message_is_found():
    filler = "nothing to see here " * 50_000
    assert labelled(result(f"{filler}. The ticket is TK-4471. {filler}")) == {"TK-4471": "ticket"}


@pytest.mark.parametrize("unit", ["[", "A-1001 ", "1.", "a@", "http://", "路1", '{"a":'])
def test_a_huge_message_gives_a_bounded_number_of_facts(unit):
    assert len(extracted(result(unit * (200_000 // len(unit))))) <= 4000


def test_the_recent_the_reused_and_the_users_own_come_first():
    listed = result({"parts": [f"P-{number}" for number in range(1000, 1100)]})
    found = extracted(user("My part is P-7777"), listed, call(part="P-1050"), result({"part": "P-2000"}))
    assert {fact.value for fact in facts.select(found, 20)} >= {"P-7777", "P-1050"}
    assert [fact.value for fact in facts.select([Fact("a", "X-100", 1), Fact("a", "X-200", 90)], 6)] == [
        "X-200"
    ]


def test_a_value_is_left_out_only_where_it_is_shown_whole():
    found = [Fact("order", "A-100", 1), Fact("order", "A-1001", 1)]
    assert facts.select(found, 100, shown="订单A-1001。") == found[:1]


def test_prose_has_the_whole_budget_until_there_are_facts():
    many = [Fact("part", f"P-{number}", 1) for number in range(1000)]
    assert facts.prose_budget(500, []) == 500
    assert 450 < facts.prose_budget(500, many[:1]) < 500
    assert 100 <= facts.prose_budget(500, many) < 250


pieces = st.sampled_from(
    ["A-1001", " ", "\n", "$5", "订单", "May 3", '"', "{", ":", "@x.io", "\x00", "12345"]
)
texts = st.lists(pieces | st.text(max_size=6), max_size=30).map("".join)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(texts, max_size=5), st.dictionaries(texts, texts, max_size=4), st.integers(-2, 80))
def test_selected_facts_always_fit_and_are_printable(said, record, budget):
    found = extracted(*map(user, said), result(record))
    text = facts.render(facts.select(found, budget))
    assert tokens.count(text) <= max(budget, 0)
    assert "\x00" not in facts.render(found)
    assert len(facts.render(found).splitlines()) == len({fact.label for fact in found})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(texts)
def test_every_value_is_an_exact_quotation(text):
    assert all(fact.value in "Said: " + text for fact in extracted(user("Said: " + text)))
