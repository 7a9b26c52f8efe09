"""Two web servers and two workers on a PostgreSQL and a Redis of their own, and the ways to hurt them."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import psutil
import psycopg

from tests.faults.history import MARK
from tests.support.model import ModelServer
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import unique
from tests.support.waiting import eventually

LOGS = {"MEMSPACE_LOG_FORMAT": "text", "MEMSPACE_LOG_ERROR_TEXT": "true"}
QUEUE = "memspace:celery:celery"


def list_marks(request):
    """The model at its best: it names each text that it was given, and of summaries the newest."""
    marks = MARK.findall(request.text)
    return "The conversation dealt with " + " ".join(marks[-20:] if "<summaries>" in request.text else marks)


class Cluster:
    stores = ("both", "postgres", "redis")

    def __enter__(self):
        with ExitStack() as stack:
            self.postgres = stack.enter_context(Postgres(durable=True))
            self.redis = stack.enter_context(Redis())
            self.models = stack.enter_context(ModelServer())
            self.database_url = self.postgres.new_database()
            self.webs = [self.server("web") for _ in range(2)]
            self.workers = [self.server("worker", "scheduler"), self.server("worker")]
            for server in self.servers:
                stack.callback(server.close)
            start_all(self.servers)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    @property
    def servers(self):
        return [*self.webs, *self.workers]

    def server(self, *roles):
        return Server(self.database_url, self.redis.url(), only=roles, workers=1, env=LOGS)

    def connect(self, **options):
        return psycopg.connect(self.database_url, connect_timeout=2, **options)

    def cache_is_on(self):
        with suppress(psycopg.OperationalError), self.connect() as connection:
            return connection.execute("SELECT enabled FROM conversations_cacheswitch").fetchone()[0]
        return False

    def turn_cache_on(self):
        """As the sweep does some seconds after Redis is back."""
        with self.connect() as connection:
            renewal = "UPDATE conversations_cacheswitch SET enabled = true, generation = %s WHERE NOT enabled"
            connection.execute(renewal, [unique()])


def revive(service):
    """Tries until it starts, as a process manager would: a server needs its database, and PostgreSQL needs
    its killed backends to have let go of the shared memory."""

    def started():
        with suppress(RuntimeError):
            return service.start()

    eventually(started, timeout=240)


def allowance(seconds):
    """A limit that holds on an idle machine, stretched by as much as this one is overloaded."""
    return seconds * max(1, os.getloadavg()[0] / os.cpu_count())


def start_all(servers):
    with ThreadPoolExecutor() as pool:
        list(pool.map(Server.start, servers))


def answers(server):
    with suppress(httpx2.TransportError):
        return server.admin.get(f"{server.url}/healthz").is_success
    return False


def family(pid):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def stopped(pid):
    """Stops a process and its descendants. The first goes first, so that it can start no more."""
    send(family(pid)[:1], signal.SIGSTOP)
    send(processes := family(pid), signal.SIGSTOP)
    return processes


@contextmanager
def frozen(service):
    processes = stopped(service.process.pid)
    try:
        yield
    finally:
        send(processes, signal.SIGCONT)


def kill_whole(service):
    """`kill -9` of every one of its processes at once, as if its machine had gone."""
    send(processes := stopped(service.process.pid), signal.SIGKILL)
    service.process.wait()
    eventually(lambda: all(map(_is_dead, processes)))


def _is_dead(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    return True


def pids(server, role):
    return [int(pid) for pid in re.findall(rf"Started the {role} process, pid (\d+)", server.log())]


def child(server, role):
    """The running process of that role, and its descendants."""

    def running():
        own = [each for each in family(server.process.pid) if each.pid == pids(server, role)[-1]]
        return own and not _is_dead(own[0]) and family(own[0].pid)

    return eventually(running)


def kill_child(server, role):
    """Returns once the supervisor has started another."""
    processes = child(server, role)
    send(processes, signal.SIGKILL)
    eventually(lambda: pids(server, role)[-1] != processes[0].pid)
