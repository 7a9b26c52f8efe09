"""The calls that operators make, by section."""

from ops.cleanup import api as cleanup
from reference import answers
from reference.operation import Media, Operation

WAIT = {"wait": {"description": "Seconds to wait for the job. If it is still running then, it goes on."}}


def _following(path: str, noun: str) -> dict[str, Operation]:
    own = "Only the key that started it, or an admin key, finds it."
    return {
        f"GET {path}/{{job_id}}": Operation(
            f"get{noun}", f"Follow the {noun.lower()}", answers.Job, own, scope="part", options=WAIT
        ),
        f"DELETE {path}/{{job_id}}": Operation(
            f"cancel{noun}", f"Stop the {noun.lower()}", answers.Job, "What is done stays done.", scope="part"
        ),
    }


JOBS = {
    "POST cleanup": Operation(
        "cleanUp",
        "Clean up by scope",
        answers.Job,
        "Removes what the filter selects, and answers with counts. A job that outlasts `wait` is a 202.",
        body=cleanup.SelectionBody,
        statuses=(200, 202),
        scope="part",
        options=WAIT,
        example={"scope": {"flow_id": "support"}, "idle_for": 86400, "dry_run": True},
    ),
    **_following("cleanup", "Cleanup"),
    "POST rebuild": Operation(
        "rebuild",
        "Rebuild summaries",
        answers.Job,
        "Has them made again with the space's present settings. For less than a whole scope, the key "
        "needs `delete` too.",
        body=cleanup.SelectionBody,
        statuses=(200, 202),
        scope="part",
        options=WAIT,
        example={"scope": {"flow_id": "support", "thread_id": "42"}},
    ),
    **_following("rebuild", "Rebuild"),
    "POST /erasures": Operation(
        "eraseUser",
        "Erase a user from every space",
        answers.Job,
        body=cleanup.ErasureBody,
        statuses=(200, 202),
        options=WAIT,
        example={"user_id": "ada", "all_partitions": True, "dry_run": True},
    ),
    **_following("/erasures", "Erasure"),
}

SERVER = {
    "GET /healthz": Operation("checkLiveness", "Is the process up?", answers.Health),
    "GET /readyz": Operation(
        "checkReadiness",
        "Can it serve?",
        answers.Health,
        "A 503 if the database does not answer. Without Redis it is `degraded`, and still a 200.",
        statuses=(200, 503),
    ),
    "GET /metrics": Operation(
        "getMetrics", "Prometheus metrics", Media({"text/plain": str}), permission="metrics"
    ),
    "GET /openapi.json": Operation("getSchema", "This schema", answers.Object),
}
