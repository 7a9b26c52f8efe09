import subprocess
import time
from unittest import mock

import pytest

from conversations.stores import store_of
from ops import cleanup
from ops.cleanup import Kind, jobs, retention, stages
from ops.models import Job
from spaces.errors import unavailable
from spaces.models import AuditEntry, Space
from tests.ops.local import append, export, load, stored, threads
from tests.support.space import ok, user
from tests.support.waiting import eventually

# Dies by SIGKILL inside the transaction of its third batch.
DOOMED = """
import itertools, os, signal
from conversations import signals
from ops import cleanup
from ops.cleanup import stages
from spaces.models import Space

def die(batches=itertools.count(1), **kwargs):
    if next(batches) == 3:
        os.kill(os.getpid(), signal.SIGKILL)

stages.BATCH = 2
signals.conversations_deleted.connect(die)
selections = cleanup.select(Space.objects.get(slug={slug!r}), everything=True)
job = cleanup.create(cleanup.Kind.CLEAN, selections, "test")
print(job.pk, flush=True)
cleanup.advance(job, 60)
"""


def an_hour_ago():
    return mock.patch(
        "conversations.stores.draft.time", time=lambda: time.time() - 3600, time_ns=time.time_ns
    )


def test_a_job_killed_part_way_is_finished_by_a_worker(embedded, production):
    spaces, started = (
        [embedded.make_space(), production.make_space(), production.make_space(store="redis")],
        [],
    )
    for space in spaces:
        for number in range(9):
            space.at(thread_id=str(number)).append(user("Hello"))
        command = [*space.server.program, "shell", "-v0", "-c", DOOMED.format(slug=space.slug)]
        started.append(subprocess.Popen(command, env=space.server.env, stdout=subprocess.PIPE, text=True))
    ids = [process.communicate(timeout=120)[0].strip() for process in started]
    assert [process.returncode for process in started] == [-9] * 3
    for space in spaces:
        space.at(thread_id="later").append(user("Hello"))

    for space, job_id in zip(spaces, ids, strict=True):
        job = ok(space.unscoped().get(f"/cleanup/{job_id}", params={"wait": 60}))
        # Redis does not take back the batch that was killed before it was counted.
        assert (job["status"], job["conversations"]) == ("done", 7 if space.store == "redis" else 9)
        left = ok(space.unscoped().get("/conversations"))["data"]
        assert [conversation["scope"]["thread_id"] for conversation in left] == ["later"]


def test_idle_ttl_is_enforced_with_no_call_to_prompt_it(embedded, production):
    spaces = [
        embedded.make_space(idle_ttl=1),
        *(production.make_space(idle_ttl=1, store=s) for s in ("both", "redis")),
    ]
    for space in spaces:
        space.append(user("Hello"))
        ok(space.put("/artifacts/note", content=b"Hello"))
    for space in spaces:
        eventually(lambda space=space: not space.context()["last_seq"])
        eventually(lambda space=space: not ok(space.get("/artifacts"))["data"])


def test_expiry_takes_only_the_idle_and_adds_to_one_audit_entry(new_space, store, monkeypatch):
    monkeypatch.setattr(stages, "BATCH", 2)
    space, lasting = new_space(store=store, idle_ttl=600), new_space()
    with an_hour_ago():
        for thread in "abcde":
            append(space, thread)
        append(lasting, "a")
    append(space, "c")
    retention.expire(30)

    assert (threads(space), threads(lasting)) == (["c"], ["a"])
    entries = AuditEntry.objects.filter(space=space.slug, action="retention.expired")
    assert [entry.details for entry in entries] == [{"conversations": 4}]


def test_expiry_costs_two_queries_when_nothing_is_due(new_space, django_assert_num_queries):
    append(new_space(idle_ttl=600), "a")
    with django_assert_num_queries(2):
        retention.expire(30)


def test_a_job_spares_what_is_created_after_it_was_confirmed(new_space, store):
    space = new_space(store=store)
    append(space, "old", values={"user:name": "Ada"}, user_id="ada")
    job = cleanup.create(Kind.CLEAN, cleanup.select(space, everything=True), "test")
    append(space, "new", values={"user:name": "Bob"}, user_id="bob")
    cleanup.advance(job, 60)

    assert threads(space) == ["new"]
    assert stored(space, "new")[2] == {"user:name": "Bob"}
    assert store_of(space).shared_bags("ada") == []


@pytest.mark.parametrize("scope", [{}, {"flow_id": "f"}])
def test_an_idle_cleanup_spares_what_is_written_or_imported_meanwhile(new_space, store, scope, monkeypatch):
    space, elsewhere = new_space(store=store), new_space()
    with an_hour_ago():
        for thread in "idle", "revived":
            append(space, thread)
        append(elsewhere, "imported")
    job = cleanup.create(Kind.CLEAN, cleanup.select(space, scope, idle_for=600), "test")
    load(space, export(elsewhere))
    remove = stages.lifecycle.remove

    def after_a_write(*arguments):
        append(space, "revived")  # it has been picked already
        return remove(*arguments)

    monkeypatch.setattr(stages.lifecycle, "remove", after_a_write)
    assert cleanup.advance(job, 60).counts == {"conversations": 1}
    assert threads(space) == ["imported", "revived"]


def test_a_store_that_is_down_holds_up_only_its_own_space(new_space, monkeypatch):
    down, up = sorted([new_space(), new_space()], key=lambda space: space.slug)
    for space in down, up:
        append(space, "t", user_id="ada")

    def failing(selection, progress):
        if selection.space == down:
            raise unavailable("It is unreachable.")
        return stages.erase_conversations(selection, progress)

    with monkeypatch.context() as patch:
        patch.setitem(stages.STAGES, "conversations", failing)
        job = cleanup.start(Kind.ERASE_USER, cleanup.select_user("ada"), "test", 60)
    assert (job.status, job.error, job.percent) == ("running", f"{down.slug}: It is unreachable.", 50)
    assert (threads(down), threads(up), jobs.claim(job.pk)) == (["t"], [], None)

    Job.objects.update(claimed_until=0)
    job = cleanup.advance(jobs.claim(job.pk), 60)
    assert (job.status, job.error, job.counts, threads(down)) == ("done", "", {"conversations": 2}, [])


def test_a_job_waits_while_its_space_moves(new_space):
    space = new_space()
    append(space, "t")
    Space.objects.filter(pk=space.pk).update(frozen_until=time.time() + 60)
    job = cleanup.start(Kind.CLEAN, cleanup.select(space, everything=True), "test", 60)

    assert (job.status, threads(space)) == ("running", ["t"])


def test_a_cancelled_job_removes_no_more_and_keeps_no_value(new_space):
    space = new_space()
    append(space, "private-thread", user_id="private-user")
    selections = cleanup.select(space, {"thread_id": "private-thread", "user_id": "private-user"})
    job = cleanup.create(Kind.CLEAN, selections, "user:ada")
    cleanup.cancel(job, "user:bob")
    cleanup.advance(job, 60)

    assert threads(space) == ["private-thread"]
    assert "private" not in repr([*Job.objects.values(), *AuditEntry.objects.values()])
    trail = AuditEntry.objects.filter(target=job.pk).values_list("actor", "action", "space")
    assert list(trail) == [
        ("user:bob", "cleanup.cancelled", space.slug),
        ("user:ada", "cleanup.started", space.slug),
    ]
