import threading

from celery import shared_task

from ops.cleanup import jobs, retention
from ops.models import Job

# A worker that is told to stop finishes its tasks first, so none runs for long.
TURN_SECONDS = 5

_expiring = threading.Lock()


@shared_task(name="ops.resume_jobs")
def resume_jobs() -> None:
    """Finds the jobs that were handed over, or whose worker died."""
    for job_id in jobs.unclaimed().values_list("pk", flat=True):
        run_job.delay(job_id)


@shared_task(name="ops.run_job")
def run_job(job_id: str) -> None:
    if job := jobs.claim(job_id):
        job = jobs.advance(job, TURN_SECONDS)
        if job.status == Job.Status.RUNNING and not job.error:
            run_job.delay(job_id)


@shared_task(name="ops.expire")
def expire() -> None:
    if _expiring.acquire(blocking=False):
        try:
            retention.expire(TURN_SECONDS)
        finally:
            _expiring.release()
