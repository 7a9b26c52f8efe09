"""`clean` and `rebuild`: count, ask, and then work through the job here, so that no worker is needed."""

import math
import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from django.core.management import CommandError

from conversations.stores import sql
from ops import cleanup
from ops.cleanup import Kind, jobs
from ops.models import Job
from ops.terminal import output
from ops.terminal.options import ACTOR, scope_of, space_of
from spaces.errors import invalid
from spaces.holdings import Selection

LEFT_TO_A_WORKER = "The server's worker goes on with the job, which the console can cancel."


def clean(options: Namespace) -> None:
    if options.space:
        if options.partition:
            raise invalid("In one space, give the partition by its name: --scope NAME=VALUE.")
        kind, selections = Kind.CLEAN, _in_one_space(options)
    elif options.user and not (options.scope or options.all or options.idle_for is not None):
        kind, selections = (
            Kind.ERASE_USER,
            cleanup.select_user(options.user, options.partition or "", options.all_partitions),
        )
    else:
        raise invalid("Name a space (--space), or only a user (--user) to erase them from every space.")
    found = cleanup.preview(selections)
    for space, counts in found.spaces:
        output.say(f"{space.slug}: {cleanup.in_words(counts)}")
    if not found.spaces:
        output.say("Nothing matches.")
    if scope_of(options).get("user_id") and (blind := cleanup.spaces_without_users(selections)):
        slugs = ", ".join(space.slug for space in blind)
        output.say(f"Conversations that record no user, and so cannot be matched, are in: {slugs}")
    if _confirmed(options, "Remove this for good?" if found.spaces else ""):
        output.say(f"Removed {cleanup.in_words(_run(kind, selections).counts)}.")


def rebuild(options: Namespace) -> None:
    selections = _in_one_space(options)
    output.say(f"{options.space}: {cleanup.in_words(jobs.expected_by(Kind.REBUILD, selections))}")
    if _confirmed(options, "Have their summaries made again?"):
        job = _run(Kind.REBUILD, selections)
        output.say(f"The server's worker will redo the summaries of {cleanup.in_words(job.counts)}.")


def compact(options: Namespace) -> None:
    if sql.is_postgres():
        raise invalid("This is for SQLite. PostgreSQL has VACUUM FULL for it.")
    if not sql.scrub(math.inf):
        raise CommandError("The database is busy, or its disk is full. Try again.")
    output.say("The database file was rewritten.")


def _in_one_space(options: Namespace) -> list[Selection]:
    return cleanup.select(
        space_of(options),
        scope_of(options),
        options.idle_for,
        everything=options.all,
        all_partitions=options.all_partitions,
    )


def _confirmed(options: Namespace, question: str) -> bool:
    if options.dry_run or options.yes or not question:
        return bool(options.yes and not options.dry_run)
    try:
        if input(f"{question} Type yes: ").strip().lower() in ("y", "yes"):
            return True
    except (EOFError, KeyboardInterrupt):
        print(file=sys.stderr)
    raise CommandError("Nothing was changed. Answer yes, or pass --yes.")


def _run(kind: Job.Kind, selections: Sequence[Selection]) -> Job:
    job = cleanup.start(kind, selections, ACTOR)
    try:
        while job.status == Job.Status.RUNNING and not job.error:
            output.progress(f"{job.done:,} of {job.total:,} ({job.percent}%)")
            if claimed := jobs.claim(job.pk):
                job = cleanup.advance(claimed, 1)
            else:  # a worker has taken it over
                time.sleep(0.3)
                job.refresh_from_db()
    except KeyboardInterrupt:
        raise CommandError(f"Stopped watching. {LEFT_TO_A_WORKER}") from None
    finally:
        output.progress("")
    if job.status != Job.Status.DONE:
        raise CommandError(
            output.safe(f"{job.error} {LEFT_TO_A_WORKER}") if job.error else "The job was cancelled."
        )
    return job
