"""Start-up, the cost of counting a request, and backup and restore at two sizes.

python -m benchmarks.operations [MESSAGES ...]
"""

import os
import subprocess
import sys
import time
import timeit

import django
from rich.console import Console
from rich.table import Table

from tests.support.server import Server
from tests.support.services import Postgres
from tests.support.space import turns


def timed_command(server, *command):
    began = time.perf_counter()
    process = subprocess.Popen([*server.program, *command], env=server.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds = time.perf_counter() - began
    return f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s CPU, {usage.ru_maxrss // 1024} MB)"


def start_up():
    server = Server()
    for name in ("First start", "Later start"):
        began = time.perf_counter()
        server.start()
        yield name, f"{time.perf_counter() - began:.1f} s"
        server.stop()
    yield "Request id and metrics, a request", counting_cost(server)
    server.close()


def counting_cost(server):
    os.environ.update(server.env, DJANGO_SETTINGS_MODULE="config.settings")
    django.setup()
    from ops.monitoring.requests import observed  # noqa: PLC0415 - it needs Django set up

    def bare(environ, start_response):
        start_response("200 OK", [])

    def best(application):
        environ = {"PATH_INFO": "/api/v1/spaces/support/context", "REQUEST_METHOD": "GET"}
        return (
            min(timeit.repeat(lambda: application(environ, lambda *_: None), number=2000, repeat=20)) / 2000
        )

    return f"{(best(observed(bare)) - best(bare)) * 1e6:.1f} µs"


def backups(messages, postgres):
    with Server() as source:
        space = source.make_space(summarize=False)
        for number in range(messages // 1000):
            space.at(thread_id=str(number)).append(*turns(500))
        path = str(source.folder / "backup.zip")
        yield f"Back up {messages:,} messages", timed_command(source, "backup", path)
        for name, url in (("SQLite", ""), ("PostgreSQL", postgres.new_database())):
            target = Server(url)
            yield f"Restore them to {name}", timed_command(target, "restore", path)
            target.close()


def main():
    table = Table("Step", "Time")
    with Postgres(durable=True) as postgres:
        for messages in map(int, sys.argv[1:] or ["10000", "500000"]):
            for row in backups(messages, postgres):
                table.add_row(*row)
    for row in start_up():
        table.add_row(*row)
    Console().print(table)


if __name__ == "__main__":
    main()
