"""What each of the supervisor's children runs."""

import copy
import os
import threading
import time
import warnings
from contextlib import suppress
from typing import Any, cast

from celery import Celery
from celery.exceptions import SecurityWarning
from celery.signals import task_success, worker_shutting_down
from celery.worker import state
from django.conf import settings
from django.utils.module_loading import import_string
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer, WorkerProcess
from kombu.exceptions import OperationalError

from config.launcher.supervisor import die_with_supervisor
from ops.monitoring import tallies

WORKER_NICENESS = 10
WORKER_POOL_PATIENCE = 10  # seconds: many threads share few connections, and no caller is waiting


def web(address: str, port: int, workers: int) -> None:
    # Granian would spawn fresh interpreters, each of which loads everything again.
    WorkerProcess._spawn_method = "fork"
    server = MPServer(
        "config.wsgi.application",
        address=address,
        port=port,
        workers=workers,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        # Threads are made on demand. A proxied stream or a `wait` holds one for as long as it lasts.
        blocking_threads=settings.WEB_THREADS,
        backpressure=4096,
        backlog=4096,
        respawn_failed_workers=True,
        workers_kill_timeout=settings.SHUTDOWN_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig=copy.deepcopy(settings.LOGGING),
    )
    server.serve(target_loader=_load_application)


def _load_application(target: str) -> Any:
    die_with_supervisor()
    return import_string(target)


def worker() -> None:
    if pool := cast(Any, settings.DATABASES["default"])["OPTIONS"].get("pool"):
        pool["timeout"] = WORKER_POOL_PATIENCE
    import_string("ops.cleanup.threads.start")()
    os.nice(WORKER_NICENESS)  # a request never waits for a fold's share of the processor
    warnings.simplefilter("ignore", SecurityWarning)  # it is about pickle as root, and tasks are JSON
    tallies.keep_saving()
    task_success.connect(tallies.note_sweep)
    worker_shutting_down.connect(_leave_once_idle)
    _celery().Worker(
        hostname=f"memspace-{os.getpid()}@{os.uname().nodename}",
        pool_cls="threads",
        concurrency=settings.FOLD_THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    ).start()


def _leave_once_idle(**kwargs: Any) -> None:
    """Celery itself would poll the broker for four more seconds. The sweep finds any task that is dropped."""

    def leave() -> None:
        while state.active_requests:
            time.sleep(0.02)
        tallies.save()
        os._exit(0)

    threading.Thread(target=leave, daemon=True).start()


def scheduler() -> None:
    with suppress(OperationalError):  # the broker is down, and the next sweep will do
        _celery().send_task(tallies.SWEEP, retry=False)  # work left by the last run need not wait a period
    # Every job is periodic, so the schedule needs no file of last runs that a crash could corrupt.
    _celery().Beat(scheduler="celery.beat:Scheduler", redirect_stdouts=False, quiet=True).run()


def _celery() -> Celery:
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load the whole console
    return import_string("config.celery.app")
