"""Whoever holds a job's claim works on it: first the caller, then a worker. A dead one's claim lapses."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from conversations.stores import sql
from conversations.stores.draft import new_token
from ops.cleanup import counting, stages
from ops.models import Job
from spaces import audit
from spaces.errors import conflict, unavailable
from spaces.holdings import Selection
from spaces.models import Space
from spaces.responses import as_api_error

logger = logging.getLogger(__name__)

CLAIM_SECONDS = 6
RETRY_AFTER = 5
# The most data that SQLite rewrites after a job, while appends wait. Erasing a user is worth a longer pause.
REWRITE, REWRITE_FOR_A_USER = 16 * 2**20, 128 * 2**20


class Part(msgspec.Struct):
    """What is left to do in one space."""

    space_id: int
    filters: dict[str, str]
    idle_before: float | None
    loose: tuple[str, ...]
    stages: list[str]
    cursor: int = 0


def start(kind: Job.Kind, selections: Sequence[Selection], actor: str, wait: float = 1) -> Job:
    """Works for up to `wait` seconds, and leaves the rest to a worker."""
    return advance(create(kind, selections, actor), wait)


def create(
    kind: Job.Kind, selections: Sequence[Selection], actor: str, expected: counting.Counts | None = None
) -> Job:
    """The moment of confirmation: what is stored from now on is not the job's to touch."""
    rebuilding, space = kind == Job.Kind.REBUILD, None if kind == Job.Kind.ERASE_USER else selections[0].space
    if rebuilding and space and not space.summarize:
        raise conflict("Summarizing is off in this space. Turn it on in its settings.")
    names = list(stages.REBUILDING if rebuilding else stages.ERASING)
    parts = [Part(s.space.pk, s.filters, s.idle_before, s.loose, names) for s in selections]
    filter_names = {name for selection in selections for name in selection.filters}
    filter_names |= {"idle_for" for selection in selections if selection.idle_before is not None}
    job = Job(
        kind=kind,
        actor=actor,
        space=space.slug if space else "",
        filter_names=sorted(filter_names),
        plan=msgspec.json.encode(parts).decode(),
        claim=new_token(),
    )
    job.expected = expected_by(kind, selections) if expected is None else expected
    job.claimed_until = time.time() + CLAIM_SECONDS
    with transaction.atomic():
        job.save(force_insert=True)
        audit.record(actor, f"{kind}.started", space, job.pk, filters=job.filter_names, **_some(job.expected))
    return job


def expected_by(kind: Job.Kind, selections: Sequence[Selection]) -> counting.Counts:
    if kind == Job.Kind.REBUILD:
        return {"conversations": sum(map(counting.conversations_in, selections))}
    return counting.preview(selections).counts


def advance(job: Job, seconds: float) -> Job:
    """Works on a job that has just been created or claimed, and then gives up the claim."""
    Turn(job).take(time.monotonic() + seconds)
    return Job.objects.get(pk=job.pk)


def unclaimed() -> QuerySet[Job]:
    return Job.objects.filter(status=Job.Status.RUNNING, claimed_until__lt=time.time())


def claim(job_id: str) -> Job | None:
    token = new_token()
    unclaimed().filter(pk=job_id).update(claim=token, claimed_until=time.time() + CLAIM_SECONDS)
    return Job.objects.filter(pk=job_id, claim=token).first()


def cancel(job: Job, actor: str) -> Job:
    """What has been removed stays removed."""
    _close(job.pk, Job.Status.CANCELLED, actor)
    return Job.objects.get(pk=job.pk)


class Stop(Exception):
    """The time is up, the claim is lost, or the space's settings changed."""


class Turn:
    def __init__(self, job: Job) -> None:
        self.job, self.parts = job, msgspec.json.decode(job.plan or "[]", type=list[Part])
        self.claimed = Job.objects.filter(pk=job.pk, claim=job.claim, status=Job.Status.RUNNING)
        self.held, self.error, self.renewed = self.claimed.exists(), "", time.monotonic()

    @property
    def cursor(self) -> int:
        return self.part.cursor

    @cursor.setter
    def cursor(self, value: int) -> None:
        self.part.cursor = value

    def add(self, name: str, count: int) -> None:
        with transaction.atomic(savepoint=False):
            # Read again under the lock: whoever held the claim before may have been finishing a batch.
            row = Job.objects.filter(pk=self.job.pk)
            counts = row.select_for_update().values_list("counts", flat=True).get()
            row.update(counts=counts | {name: counts.get(name, 0) + count})
            self._save(time.time() + CLAIM_SECONDS)

    def take(self, deadline: float) -> None:
        with suppress(Stop):
            for part in self.parts:
                self._work_in_space(part, deadline)
        if any(part.stages for part in self.parts):
            self._save(time.time() + RETRY_AFTER if self.error else 0, error=self.error)
        else:
            _close(self.job.pk, Job.Status.DONE, self.job.actor)

    def _work_in_space(self, part: Part, deadline: float) -> None:
        self.part = part
        space = Space.objects.select_related("flow").filter(pk=part.space_id).first()
        if space is None:
            part.stages = []
            return
        confirmed_at = self.job.created_at.timestamp()
        selection = Selection(space, part.filters, part.idle_before, confirmed_at, part.loose)
        # A stage that fails, as one does while Redis or a bucket is down, holds up no other.
        for name in list(part.stages):
            try:
                self._check(space, deadline)
                for _ in stages.STAGES[name](selection, self):
                    self._check(space, deadline)
                self._check(space)  # or the data may have moved while the stage found none
                part.stages.remove(name)
            except Stop:
                raise
            except Exception as error:
                self.error = f"{space.slug}: {as_api_error(error).message}"

    def _check(self, space: Space, deadline: float = float("inf")) -> None:
        if time.monotonic() - self.renewed > 1:
            self._save(time.time() + CLAIM_SECONDS)
        now = Space.objects.filter(pk=space.pk).values_list("updated_at", "frozen_until").first()
        if not self.held or time.monotonic() > deadline or not now or now[0] != space.updated_at:
            raise Stop
        if now[1] > time.time():
            raise unavailable("The space is moving its data, and the job goes on afterwards.")

    def _save(self, claimed_until: float, error: str = "") -> None:
        plan = msgspec.json.encode([part for part in self.parts if part.stages]).decode()
        self.held = bool(self.claimed.update(plan=plan, claimed_until=claimed_until, error=error))
        self.renewed = time.monotonic()


def _close(job_id: str, status: Job.Status, actor: str) -> None:
    """The plan goes, and with it the user id and the scope values."""
    with sql.batch():
        running = Job.objects.filter(pk=job_id, status=Job.Status.RUNNING)
        if not running.update(status=status, plan="", error="", finished_at=timezone.now()):
            return
        job = Job.objects.get(pk=job_id)
        action = f"{job.kind}.{'finished' if status == Job.Status.DONE else status}"
        audit.record(actor, action, Space(slug=job.space), job.pk, **_some(job.counts))
    if job.kind != Job.Kind.REBUILD:
        limit = REWRITE_FOR_A_USER if "user_id" in job.filter_names else REWRITE
        if not any(sql.scrub(limit if job.done else 0) for _ in range(2)):
            logger.warning("SQLite was too busy to be scrubbed after a job. Run `memspace memory compact`.")


def _some(counts: counting.Counts) -> counting.Counts:
    return {name: count for name, count in counts.items() if count}
