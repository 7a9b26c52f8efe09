"""The Celery app. Each app's `tasks` module is found by name; periodic ones are listed here."""

from typing import Any

from celery import Celery
from django.conf import settings


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        # Timeouts, so that a frozen Redis is noticed; the prefix keeps apart from other users of it.
        options = {"socket_timeout": 5, "socket_connect_timeout": 2, "global_keyprefix": "memspace:celery:"}
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": options}
    folder = settings.DATA_DIR / "broker"
    folder.mkdir(exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out"), str(folder))
    options = {**folders, "control_folder": str(folder.with_name("broker-control")), "polling_interval": 0.05}
    return {
        "broker_url": "filesystem://localhost//",
        "broker_transport": "config.broker:Transport",
        "broker_transport_options": options,
    }


def _every(seconds: float, task: str) -> dict[str, Any]:
    return {task: {"task": task, "schedule": seconds, "options": {"expires": 4 * seconds}}}


app = Celery("memspace")
app.conf.update(
    **_broker(),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_schedule={
        **_every(5, "summarizer.sweep"),
        **_every(5, "search.index_ahead"),
        **_every(2, "ops.resume_jobs"),
        **_every(3, "ops.expire"),
        **_every(600, "summarizer.purge_receipts"),
        **_every(5, "artifacts.sweep"),
        **_every(5, "workflows.sweep"),
    },
)
app.autodiscover_tasks()
app.set_default()
