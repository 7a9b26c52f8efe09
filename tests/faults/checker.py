"""Holds a history against the promises. It shares no code with the product.

A conversation's writes are replayed on a list and a dict, which gives its versions. A read must show one
version whole: none older than the last acknowledged before it began, none that began after it ended.
"""

import json
from collections import Counter
from typing import NamedTuple

from tests.faults.history import MARK, SPOILED
from tests.support import promises

WINDOW = 6  # turns
LEFT_TO_DO = ("backlog", "rebuilding", "summary_budget")


class Violation(NamedTuple):
    kind: str
    where: str
    detail: str

    def __str__(self):
        return f"{self.kind}, in {self.where}: {self.detail[:700]}"


class Version(NamedTuple):
    log: list
    state: dict | None  # None while the conversation does not exist


class Broken(Exception):
    """Takes the kind of violation and its detail."""


def require(condition, kind, detail):
    if not condition:
        raise Broken(kind, str(detail))


def check(history):
    found = [Violation("no answer", request, "the time ran out") for request in history.unanswered]
    for refusal in history.refusals:
        if refusal.status != 503 or not refusal.retry_after:
            found.append(Violation(f"status {refusal.status}", refusal.request, refusal.text))
    for conversation in history.conversations:
        where = f"{conversation.store}/{conversation.name}"
        found += [Violation(kind, where, detail) for kind, detail in _breaches(conversation)]
    return found


def _breaches(conversation):
    writes = [write for write in conversation.writes if write.began < conversation.lost_at]
    if conversation.shared:
        writes = [write for write in writes if write.answer]
        writes.sort(key=lambda write: write.answer["first_seq"])
    try:
        versions = _replay(writes, conversation.lost_at)
    except Broken as broken:
        yield broken.args
        return
    for read in conversation.reads:
        try:
            _check_alone(read)
            if read.ended < conversation.lost_at:
                _check_in_time(read, writes, versions)
        except Broken as broken:
            yield broken.args[0], f"{read.kind} read at {read.began:.3f}: {broken.args[1]}"
    if final := conversation.final_context:
        summary = final["summary"] or {}
        if final["fold_pending"] or summary.get("provisional") or promises.omitted(final, *LEFT_TO_DO):
            yield "unfinished fold", json.dumps(final | {"messages": None})


def _replay(writes, lost_at):
    versions, latest_start = [Version([], None)], 0
    for write in writes:
        before, latest_start = versions[-1], max(latest_start, write.began)
        versions.append(after := applied(write, before))
        if write.acknowledged < lost_at:
            require(write.acknowledged > latest_start, "reordered write", write)
            _check_answer(write, before, after)
    return versions


def applied(write, version):
    log, state = list(version.log), (version.state or {}) | write.state
    match write.kind:
        case "append":
            log += write.messages
        case "pop":
            log.pop()
        case "redact":
            log[write.seq - 1] = log[write.seq - 1] | {"content": "[redacted]"}
        case "delete":
            return Version([], None)
    return Version(log, state)


def _check_answer(write, before, after):
    answer = write.answer
    match write.kind:
        case "append":
            expected = {"first_seq": len(before.log) + 1, "last_seq": len(after.log)}
        case "pop":
            expected = {"seq": len(before.log), "message": before.log[-1]}
        case "state":
            expected = {"last_seq": len(after.log), "state": after.state}
        case "redact":
            expected = {"seq": write.seq, "redacted": True}
        case _:
            expected = {"deleted": before.state is not None}
    agrees = all(answer.get(name) == value for name, value in expected.items())
    detail = f"{write.kind} at {write.began:.3f} (attempt {write.attempts}) got {answer}, not {expected}"
    require(agrees, "lost or doubled write", detail)


def _check_alone(read):
    """What holds of a context whatever was written."""
    if read.kind != "context":
        return
    context = read.body
    try:
        promises.assert_a_model_accepts(context["messages"])
    except AssertionError as error:
        raise Broken("invalid context", str(error)) from None
    if summary := context["summary"]:
        require(SPOILED not in json.dumps(context), "bad summary", summary["text"])
        twice = [mark for mark, count in Counter(MARK.findall(summary["text"])).items() if count > 1]
        require(not twice, "doubled fold", twice)


def _check_in_time(read, writes, versions):
    numbered = list(enumerate(writes, 1))
    oldest = max((number for number, write in numbered if write.acknowledged < read.began), default=0)
    newest = max((number for number, write in numbered if write.began < read.ended), default=0)
    reasons = [_mismatch(read, version) for version in versions[oldest : newest + 1]]
    if None in reasons:
        return
    for number in reversed(range(max(oldest - 200, 0), oldest)):
        require(_mismatch(read, versions[number]), "stale read", f"it shows write {number}, not {oldest}")
    raise min(reasons, key=lambda reason: reason.args[0] == "wrong length")


def _mismatch(read, version):
    try:
        SHOWS[read.kind](read.body, version)
    except Broken as broken:
        return broken
    return None


def _context_shows(context, version):
    log = version.log
    require(context["last_seq"] == len(log), "wrong length", f"{context['last_seq']}, not {len(log)}")
    strays = _marks(context) - _marks(log)
    require(not strays, "erased or foreign text", sorted(strays))
    try:
        promises.assert_no_gap(context, log)
    except AssertionError as error:
        raise Broken("gap", str(error)) from None
    summary = context["summary"]
    if summary and not (summary["depth"] or summary["builtin"]):  # then it is the model's list of marks
        covered = promises.seqs(summary) - promises.omitted(context)
        missing = _marks([log[seq - 1] for seq in covered]) - _marks(summary["text"])
        require(not missing, "gap", f"the summary was made without {sorted(missing)}")


def _log_shows(entries, version):
    """The entries are the end of the log."""
    log, last = version.log, entries[-1]["seq"] if entries else 0
    require(last == len(log), "wrong length", f"{last}, not {len(log)}")
    for seq, entry in enumerate(entries, last - len(entries) + 1):
        same = entry["seq"] == seq and json.dumps(entry["message"]) == json.dumps(log[seq - 1])
        require(same, "wrong log", f"{entry} in place of {seq}, {log[seq - 1]}")


def _state_shows(loaded, version):
    last, state = (loaded["last_seq"], loaded["state"]) if loaded else (0, None)
    require(last == len(version.log), "wrong length", f"{last}, not {len(version.log)}")
    require(state == version.state, "wrong state", f"{state}, not {version.state}")


def _marks(value):
    return set(MARK.findall(json.dumps(value)))


SHOWS = {"context": _context_shows, "log": _log_shows, "state": _state_shows}
