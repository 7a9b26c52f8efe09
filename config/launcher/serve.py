import gc
import resource
import socket
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connection

from config import logs
from config.launcher import prepare, roles
from config.launcher.options import Options
from config.launcher.supervisor import Child, supervise
from console.accounts import ensure_admin

# A fold that is cut off is simply made again, so a worker need not wait for a slow model.
WORKER_GRACE = 3


def serve(options: Options) -> None:
    logs.catch_strays()
    serves_web = "web" in options.roles
    with prepare.claimed_folder(options.roles):
        address = prepare.free_address(options.host, options.port) if serves_web else ""
        with prepare.migrated_database():
            set_up_path = ensure_admin() if serves_web else None
        children = [
            Child(
                "web",
                partial(roles.web, address, options.port, options.workers),
                settings.SHUTDOWN_SECONDS + 1,
            ),
            Child("worker", roles.worker, WORKER_GRACE),
            Child("scheduler", roles.scheduler, grace=0),
        ]
        _allow_many_connections()
        gc.freeze()  # or the children's collectors would touch, and so copy, every shared page
        supervise(
            [child for child in children if child.name in options.roles],
            is_ready=lambda: not serves_web or _is_listening(options),
            announce=partial(_announce, options, set_up_path),
        )


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**15)), hard))


def _is_listening(options: Options) -> bool:
    with suppress(OSError), socket.create_connection((options.reachable_host, options.port), timeout=1):
        return True
    return False


def _announce(options: Options, set_up_path: str | None) -> None:
    database = "PostgreSQL" if connection.vendor == "postgresql" else "SQLite"
    lines = [
        f"Memspace is running ({', '.join(options.roles)}) on {database}"
        f"{' and Redis' if settings.REDIS_URL else ''}, with its files in {settings.DATA_DIR}."
    ]
    if set_up_path:
        lines.append(f"Choose the admin's password at this one-time link: {options.url}{set_up_path}")
    elif "web" in options.roles:
        lines.append(f"Sign in at {options.url}/")
    print("\n".join(lines), flush=True)
