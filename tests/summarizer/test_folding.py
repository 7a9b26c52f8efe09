"""Folding through the real worker, with a stand-in for the model."""

import re

import pytest

from tests.support.dialects import DIALECTS
from tests.support.model import Raw, completion, failure
from tests.support.promises import assert_sound, omitted
from tests.support.space import ok, turns, user
from tests.support.waiting import eventually

chat = DIALECTS["chat"]
on_one_store = pytest.mark.parametrize("make_space", ["embedded"], indirect=True)


@pytest.fixture
def make_modelled(make_space, model):
    server = make_space().server

    def make(provider=None, **settings):
        return make_space(provider=model.register(server, **provider or {}), **settings)

    return make


def test_a_window_of_20_folds_at_16_turns_and_keeps_8(make_modelled, model):
    space = make_modelled(trigger_message="Older turns were folded.", prompt="Keep {braces}.", model="chosen")
    space.append(*chat.system("Be brief."), *turns(15))
    assert (space.context(wait=5)["summary"], model.requests) == (None, [])
    space.append(*turns(1, 16))
    context = space.context(wait=30)
    summary = context["summary"]
    assert (summary["text"], summary["depth"], summary["builtin"]) == (model.answer, 0, False)
    assert (summary["from_seq"], summary["to_seq"], context["pinned"]) == (2, 17, [1])
    system, note, *recent = context["messages"]
    assert (system["role"], note["role"], recent) == ("system", "user", turns(8, 9))
    assert note["content"].endswith("Older turns were folded.")
    [request] = model.requests
    assert request.json["model"] == "chosen" and "Keep {braces}." in request.text
    assert "Be brief." not in request.text


@on_one_store
def test_with_no_provider_the_built_in_summarizer_folds_and_says_so(make_space):
    space = make_space(window_size=4)
    space.append(*turns(4))
    context = space.context(wait=30)
    assert "parcel 1" in context["summary"]["text"]
    assert context["summary"]["builtin"] and not context["summary"]["provisional"]
    assert "built-in" in context["messages"][0]["content"]


def test_the_models_inputs_and_the_tail_cover_each_message_once(make_modelled, model):
    space = make_modelled(window_size=10)
    model.script(model.hang(then="Notes were made."))
    for n in range(1, 201):
        space.append(user(f"Note <{n}>"))
        if n == 18:
            eventually(lambda: model.requests)
            assert space.context()["fold_pending"] and len(space.context()["messages"]) == 18
        if n == 40:
            assert omitted(space.context(), "backlog") == set(range(1, 21))
            model.release()
    context = space.context(wait=60)
    tail = [message["content"] for message in context["messages"][1:]]
    seen = re.findall(r"Note <(\d+)>", " ".join([*(request.text for request in model.requests), *tail]))
    assert (list(map(int, seen)), context["omitted"]) == (list(range(1, 201)), [])


@on_one_store
def test_one_long_turn_folds_inside_and_its_request_stays_verbatim(make_modelled):
    space, written = make_modelled(token_ceiling=400), [user("Audit every depot.")]
    space.append(*written)
    for n in range(50):
        written += (pairs := [*chat.call(f"c{n}"), *chat.answer(f"c{n}")] * 2)
        space.append(*pairs)
    context = space.context(wait=30)
    assert_sound(context, written)
    assert (context["messages"][1], context["request"], context["omitted"]) == (written[0], 1, [])
    assert context["summary"]["to_seq"] > 150


@on_one_store
def test_a_group_of_twelve_calls_is_folded_whole_or_kept_whole(make_modelled):
    space, ids = make_modelled(window_basis="tokens", window_size=400), [f"c{n}" for n in range(12)]
    written = [*turns(7), user("Check all twelve."), *chat.call(*ids)]
    space.append(*written)
    for message in [*chat.answer(*ids, text="nothing to report today"), *turns(12, 8)]:
        space.append(message)
        written.append(message)
        context = space.context(wait=30)
        assert_sound(context, written)
        assert not context["omitted"]
    assert context["summary"]["to_seq"] >= 28


@on_one_store
@pytest.mark.parametrize("refuses_over", [32_000, 9000])
def test_a_backlog_is_folded_in_chunks_that_the_model_takes(make_modelled, model, refuses_over):
    space = make_modelled()
    too_long = failure(400, "This model's maximum context length is exceeded.")
    model.answer = lambda request: too_long if len(request.text) > refuses_over else "Parcels were traced."
    space.append(*turns(500))
    space.append(*turns(500, 501))
    context = space.context(wait=60)
    assert (context["omitted"], context["summary"]["provisional"], context["fold_pending"]) == (
        [],
        False,
        False,
    )
    taken = " ".join(request.text for request in model.requests if len(request.text) <= refuses_over)
    assert len(re.findall(r"Where is parcel \d+\?", taken)) == context["summary"]["to_seq"] // 2


BAD_ANSWERS = {
    "429": failure(429, "Slow down."),
    "500": failure(500, "The server is on fire."),
    "null": completion(None),
    "blank": completion(" \n"),
    "refusal": completion(None, refusal="I will not."),
    "cut off": completion("The user asked wh", "length"),
    "not json": Raw("<html>"),
    "hang": None,
}


def test_a_bad_summary_is_never_saved_and_the_cause_is_shown(make_modelled, model):
    space = make_modelled({"timeout": 2}, window_size=10)

    def answer(request):
        return BAD_ANSWERS[re.search(r"Case (.+)!", request.text)[1]] or model.hang()

    model.answer = answer
    cases = {name: space.at(thread_id=name) for name in BAD_ANSWERS}
    for name, case in cases.items():
        case.append(user(f"Case {name}!"), *turns(7))
    for case in cases.values():
        eventually(lambda case=case: ok(case.get("/conversation"))["fold_error"])
        context = case.context()
        assert (context["summary"], context["fold_pending"], len(context["messages"])) == (None, True, 15)
    assert "The server is on fire." in ok(cases["500"].get("/conversation"))["fold_error"]
    model.answer = "All is well."
    for case in cases.values():
        assert case.context(wait=60)["summary"]["text"] == "All is well."
        assert ok(case.get("/conversation"))["fold_error"] is None
    assert len(model.requests) < 12 * len(cases)


def test_summarize_now_folds_all_but_the_newest_turn_once(make_modelled, model):
    space = make_modelled()
    assert space.post("/summarize").status_code == 404
    space.append(*turns(3))
    for _ in range(5):
        ok(space.post("/summarize"))
        context = space.context(wait=30)
    assert (context["summary"]["to_seq"], context["messages"][1:], len(model.requests)) == (4, turns(1, 3), 1)


def test_through_an_outage_of_500_turns_nothing_is_omitted_and_the_model_redoes_it_all(make_modelled, model):
    space = make_modelled(window_size=50, summary_tokens=400)
    model.answer = 503
    for start in range(1, 501, 50):
        space.append(*turns(50, start))
        context = space.context(wait=30)
        assert not context["omitted"]
    assert context["summary"]["provisional"] and context["summary"]["builtin"]
    model.answer = "The model is back."
    ok(space.post("/summarize"))
    eventually(lambda: not space.context()["summary"]["provisional"], timeout=60)
    summary = space.context(wait=30)["summary"]
    assert (set(summary["text"].split("\n\n")), summary["builtin"]) == ({"The model is back."}, False)


@on_one_store
def test_a_smaller_window_or_summarizing_turned_on_folds_what_is_there(make_space):
    space = make_space(summarize=False)
    space.append(*turns(10))
    assert space.post("/summarize").status_code == 409
    space.configure(summarize=True, window_size=5)
    eventually(lambda: space.context(wait=5)["summary"])
    assert space.context(wait=30)["messages"][1:] == turns(2, 9)
