"""The checker passes a real history, and objects to each way of doctoring it."""

import copy
import json

import pytest

from tests.faults import checker
from tests.faults.history import MARK, SPOILED, Refusal
from tests.faults.workload import Workload
from tests.support.space import user
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def recorded(embedded, model_server):
    workload = Workload([embedded], ["postgres"], model_server.new_model(), seed=1, pause=0.02)
    with workload.running():
        eventually(lambda: any(write.kind == "redact" for write in workload.history.writes()))
        eventually(lambda: workload.acknowledged > 60 and len(shared(workload.history).writes) > 15)
        eventually(lambda: any(read.kind == "context" for read in shared(workload.history).reads))
        written = len(shared(workload.history).writes)
        eventually(lambda: len(shared(workload.history).writes) > written)
    workload.settle()
    return workload.history


def shared(history):
    return next(each for each in history.conversations if each.shared)


def last(history, kind):
    return [read for read in shared(history).reads if read.kind == kind][-1]


def lose_a_batch(history):
    entries = last(history, "log").body
    del entries[
        next(n for n, entry in reversed(list(enumerate(entries))) if entry["turn"] < entries[-1]["turn"])
        + 1 :
    ]


def store_a_retry_twice(history):
    newest = max(shared(history).writes, key=lambda write: write.answer["first_seq"])
    newest.answer = {name: seq + len(newest.messages) for name, seq in newest.answer.items()}


def give_two_writers_one_place(history):
    first, second = shared(history).writes[:2]
    second.answer = first.answer


def interleave_two_batches(history):
    entries = last(history, "log").body
    start = next(n for n, entry in enumerate(entries) if entry["turn"] == 2)
    entries[start - 1]["message"], entries[start]["message"] = (
        entries[start]["message"],
        entries[start - 1]["message"],
    )


def serve_an_old_context(history):
    final = last(history, "context")
    contexts = [read.body for read in shared(history).reads if read.kind == "context"]
    final.body = [context for context in contexts if context["last_seq"] < final.body["last_seq"]][-1]


def drop_a_recent_message(history):
    last(history, "context").body["messages"].pop()


def shrink_the_summary(history):
    last(history, "context").body["summary"]["to_seq"] -= 1


def orphan_a_result(history):
    last(history, "context").body["messages"].insert(1, {"role": "tool", "tool_call_id": "c7", "content": ""})


def serve_redacted_text(history):
    conversation = next(
        each for each in history.conversations if any(w.kind == "redact" for w in each.writes)
    )
    version = checker.Version([], None)
    for write in conversation.writes:
        if write.kind == "redact":
            reads = (read for read in conversation.reads if read.began > write.acknowledged)
            for read in (read for read in reads if read.kind == "context"):
                read.body["messages"].insert(0, user(version.log[write.seq - 1]["content"]))
            return
        version = checker.applied(write, version)


def lose_a_state_key(history):
    last(history, "state").body["state"].popitem()


def save_a_refusal(history):
    last(history, "context").body["summary"]["text"] += SPOILED


def save_a_fold_twice(history):
    summary = last(history, "context").body["summary"]
    summary["text"] += MARK.findall(json.dumps(summary))[0]


def leave_a_fold_undone(history):
    shared(history).final_context["fold_pending"] = True


def answer_500(history):
    history.refusals.append(Refusal("POST /messages", 500, None, "", 0))


def leave_out_retry_after(history):
    history.refusals.append(Refusal("POST /messages", 503, None, "", 0))


def test_a_real_history_passes(recorded):
    assert checker.check(recorded) == []


@pytest.mark.parametrize(
    "doctor, kind",
    [
        (lose_a_batch, "stale read"),
        (store_a_retry_twice, "lost or doubled write"),
        (give_two_writers_one_place, "lost or doubled write"),
        (interleave_two_batches, "wrong log"),
        (serve_an_old_context, "stale read"),
        (drop_a_recent_message, "gap"),
        (shrink_the_summary, "gap"),
        (orphan_a_result, "invalid context"),
        (serve_redacted_text, "erased or foreign text"),
        (lose_a_state_key, "wrong state"),
        (save_a_refusal, "bad summary"),
        (save_a_fold_twice, "doubled fold"),
        (leave_a_fold_undone, "unfinished fold"),
        (answer_500, "status 500"),
        (leave_out_retry_after, "status 503"),
    ],
)
def test_a_doctored_history_is_caught(recorded, doctor, kind):
    doctor(history := copy.deepcopy(recorded))
    assert kind in {violation.kind for violation in checker.check(history)}
