import socket
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import connection

from config import logs
from config.launcher import prepare, roles
from config.launcher.options import Options
from config.launcher.supervisor import Child, supervise
from ops import exclusive

# A fold that is cut off is simply made again, so a worker need not wait for a slow model.
WORKER_GRACE = 3


def serve(options: Options) -> None:
    logs.catch_strays()
    serves_web = "web" in options.roles
    with exclusive.folder_claimed(options.roles, "Stop it, or give this one its own MEMSPACE_DATA_DIR."):
        address = prepare.free_address(options.host, options.port) if serves_web else ""
        set_up_path = prepare.database(serves_web)
        prepare.for_forking(serves_web)
        children = [
            Child(
                "web",
                partial(roles.web, address, options.port, options.workers),
                settings.SHUTDOWN_SECONDS + 1,
            ),
            Child("worker", roles.worker, WORKER_GRACE),
            Child("scheduler", roles.scheduler, grace=0),
        ]
        supervise(
            [child for child in children if child.name in options.roles],
            is_ready=lambda: not serves_web or _is_listening(options),
            announce=partial(_announce, options, set_up_path),
        )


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
    url = settings.PUBLIC_URL or options.url
    if set_up_path:
        lines.append(f"Choose the admin's password at this one-time link: {url}{set_up_path}")
    elif "web" in options.roles:
        lines.append(f"Sign in at {url}/")
    print("\n".join(lines), flush=True)
