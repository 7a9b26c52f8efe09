"""The endpoints that start jobs, and those that follow them."""

import time
from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from ops.cleanup import counting, jobs, selecting, stages
from ops.models import Job
from spaces import database, payloads, receipts, scopes
from spaces.calls import Options
from spaces.errors import invalid, not_found
from spaces.holdings import Selection
from spaces.responses import json_response
from spaces.views import AdminView, SpaceView

USUAL_WAIT, LONGEST_WAIT = 10, 60


class SelectionBody(msgspec.Struct, forbid_unknown_fields=True):
    scope: dict[str, str] | None = None
    user_id: str | None = None
    idle_for: float | None = None
    all: bool = False
    all_partitions: bool = False
    dry_run: bool = False


class ErasureBody(msgspec.Struct, forbid_unknown_fields=True):
    user_id: str
    partition: str | None = None
    all_partitions: bool = False
    dry_run: bool = False


class Cleanups(SpaceView):
    kind: ClassVar[Job.Kind] = Job.Kind.CLEAN
    needs = {"POST": "delete"}
    takes = {"POST": ("all_partitions", "wait")}

    def post(self, request: Request, slug: str) -> HttpResponse:
        call, body = self.call, self.call.json(SelectionBody)
        wait, selections = _wait(call), self.selections(body)
        expected = jobs.expected_by(self.kind, selections)
        if body.dry_run:
            return json_response(expected | {"dry_run": True})
        made: list[Job] = []

        def create() -> str:
            made.append(jobs.create(self.kind, selections, call.caller.actor, expected))
            return made[0].pk

        claim = call.claim()
        claim = claim and msgspec.structs.replace(claim, partition="", user_id="")
        answer = receipts.once(claim, create, stages.KEPT)
        return _started(
            jobs.advance(made[0], wait) if made else _awaited(payloads.decode(bytes(answer), str), wait)
        )

    def selections(self, body: SelectionBody) -> list[Selection]:
        call = self.call
        users = [] if body.user_id is None else [("user_id", body.user_id)]
        scope = scopes.normalized([*(body.scope or {}).items(), *users])
        within = call.filters(scope, body.all_partitions)
        # Every call names its partition, so naming it in the query asks for nothing in particular.
        implied = {call.space.partition_key, *scopes.narrow(call.space, {}, call.caller)} - {"user_id"}
        scope |= {name: within[name] for name in call.query if name in within and name not in implied}
        return selecting.select(
            call.space,
            scope,
            body.idle_for,
            everything=body.all,
            all_partitions=True,  # `filters` has seen to that
            within=within,
            caller=call.caller,
        )


class Rebuilds(Cleanups):
    kind = Job.Kind.REBUILD
    needs = {}

    def selections(self, body: SelectionBody) -> list[Selection]:
        selections = super().selections(body)
        if not selections[0].filters.keys() >= set(self.call.space.scope):
            self.call.caller.require("delete")  # it spends the provider's money, so it is for operators
        return selections


class Cleanup(SpaceView):
    kind: ClassVar[Job.Kind] = Job.Kind.CLEAN
    needs = {"DELETE": "delete"}
    takes = {"GET": ("wait",)}

    def get(self, request: Request, slug: str, job_id: str) -> HttpResponse:
        return json_response(job_json(_awaited(self._job(job_id).pk, _wait(self.call, 0))))

    def delete(self, request: Request, slug: str, job_id: str) -> HttpResponse:
        return json_response(job_json(jobs.cancel(self._job(job_id), self.call.caller.actor)))

    def _job(self, job_id: str) -> Job:
        # A job keeps no partition, so only the key that started it may see it.
        caller, space = self.call.caller, self.call.space
        own = {} if caller.is_admin else {"actor": caller.actor}
        return _find(job_id, kind=self.kind, space=space.slug, **own)


class Rebuild(Cleanup):
    kind = Job.Kind.REBUILD


class Erasures(AdminView):
    def post(self, request: Request) -> HttpResponse:
        wait = _wait(_only_wait(request))
        body = payloads.decode(payloads.read_body(request.META) or b"{}", ErasureBody)
        partition = "" if body.partition is None else scopes.check_value("partition", body.partition)
        selections = selecting.select_user(body.user_id, partition, body.all_partitions)
        found = counting.preview(selections)
        about = _by_space(found, selections)
        if body.dry_run:
            return json_response(found.counts | about | {"dry_run": True})
        job = jobs.create(Job.Kind.ERASE_USER, selections, self.caller.actor, found.counts)
        return _started(jobs.advance(job, wait), about)


class Erasure(AdminView):
    def get(self, request: Request, job_id: str) -> HttpResponse:
        job = _find(job_id, kind=Job.Kind.ERASE_USER)
        return json_response(job_json(_awaited(job.pk, _wait(_only_wait(request), 0))))

    def delete(self, request: Request, job_id: str) -> HttpResponse:
        return json_response(
            job_json(jobs.cancel(_find(job_id, kind=Job.Kind.ERASE_USER), self.caller.actor))
        )


def job_json(job: Job) -> dict[str, Any]:
    """The counts are of what was selected while it runs, and of what it did once it has ended."""
    counts = job.expected if job.status == Job.Status.RUNNING else job.counts
    return {name: counts.get(name, 0) for name in counting.LABELS if name in job.expected} | {
        "dry_run": False,
        "id": job.pk,
        "status": job.status,
        "done": job.done,
        "total": job.total,
        "error": job.error or None,
        "created_at": job.created_at,
        "finished_at": job.finished_at,
    }


def _started(job: Job, extra: dict[str, Any] | None = None) -> HttpResponse:
    return json_response(job_json(job) | (extra or {}), 202 if job.status == Job.Status.RUNNING else 200)


def _by_space(found: counting.Preview, selections: Sequence[Selection]) -> dict[str, Any]:
    return {
        "spaces": {space.slug: counts for space, counts in found.spaces},
        "spaces_without_users": [space.slug for space in counting.spaces_without_users(selections)],
    }


def _wait(options: Options, default: float = USUAL_WAIT) -> float:
    return options.number("wait", default, 0, LONGEST_WAIT)


def _only_wait(request: Request) -> Options:
    options = Options(request.META)
    for name in options.query.keys() - {"wait"}:
        raise invalid(
            f"Unknown parameter {name!r}. The query takes only wait; the rest goes in the body.", name
        )
    return options


def _find(job_id: str, **fields: str) -> Job:
    if job := Job.objects.filter(pk=job_id, **fields).first():
        return job
    raise not_found("There is no such job, or another key started it.")


def _awaited(job_id: str, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while (job := Job.objects.get(pk=job_id)).status == Job.Status.RUNNING and time.monotonic() < deadline:
        database.release()
        time.sleep(0.1)
    return job


under_a_space = [
    path("cleanup", Cleanups.as_view()),
    path("cleanup/<slug:job_id>", Cleanup.as_view()),
    path("rebuild", Rebuilds.as_view()),
    path("rebuild/<slug:job_id>", Rebuild.as_view()),
]
urlpatterns = [
    path("erasures", Erasures.as_view()),
    path("erasures/<slug:job_id>", Erasure.as_view()),
]
