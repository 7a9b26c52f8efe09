from celery import shared_task

from ops.cleanup import jobs, retention, threads
from ops.models import Job

# A worker that is told to stop finishes its tasks first, so none runs for long.
TURN_SECONDS = 5
OLDEST_JOBS = 10  # more than a worker runs at once


@shared_task(name="ops.resume_jobs")
def resume_jobs() -> None:
    """Finds the jobs that were handed over, or whose worker died."""
    for job_id in jobs.unclaimed().order_by("created_at").values_list("pk", flat=True)[:OLDEST_JOBS]:
        run_job.delay(job_id)


@shared_task(name="ops.run_job")
def run_job(job_id: str) -> None:
    def take_a_turn() -> Job | None:
        job = jobs.claim(job_id)
        return job and jobs.advance(job, TURN_SECONDS)

    job = threads.for_jobs.run_if_free(take_a_turn)
    if job and job.status == Job.Status.RUNNING and not job.error:
        run_job.delay(job_id)


@shared_task(name="ops.expire")
def expire() -> None:
    threads.for_retention.run_if_free(lambda: retention.expire(TURN_SECONDS))
