"""Keeps a few forked children running. Forking shares the code that is loaded, so they start at once."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

log = logging.getLogger("memspace.serve")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LONGEST_PAUSE = 10

# Only the supervisor keeps the writing end, so the pipe closes when it dies, even by `kill -9`.
_lifeline, _held_end = os.pipe()


@dataclass
class Child:
    name: str
    run: Callable[[], None]
    grace: float  # the seconds that it gets to finish its work at shutdown
    pid: int = 0
    start_at: float = 0
    pause: float = 0

    def start(self) -> None:
        sys.stdout.flush()
        # Until the child has dropped our handlers, they would swallow a stop that is meant for it.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        self.pid = os.fork()
        if not self.pid:
            self._live()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        self.start_at = time.monotonic()
        log.info("Started the %s process, pid %d", self.name, self.pid)

    def _live(self) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, 0)  # Ctrl-C reaches the supervisor alone, and a child's children go with it
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            os.close(_held_end)
            die_with_supervisor()
            self.run()
            status = 0
        except Exception:
            log.exception("The %s process failed", self.name)
        finally:
            os._exit(status)

    def reap(self) -> int | None:
        """The exit status, if it has just ended."""
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if not pid:
            return None
        self.kill()
        self.pid = 0
        return os.waitstatus_to_exitcode(status)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.pid and (status := self.reap()) is not None:
            ran_well = now - self.start_at > LONGEST_PAUSE
            self.pause = 0 if ran_well else min(self.pause * 2 + 0.1, LONGEST_PAUSE)
            self.start_at = now + self.pause
            log.error("The %s process ended with status %d and will be started again", self.name, status)
        if not self.pid and now >= self.start_at:
            self.start()


def die_with_supervisor() -> None:
    def watch() -> None:
        os.read(_lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="lifeline", daemon=True).start()


def supervise(children: Sequence[Child], is_ready: Callable[[], bool], announce: Callable[[], None]) -> None:
    """Run until a stop signal. A second Ctrl-C cuts the wait for work in flight short."""
    stops: list[int] = []
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: stops.append(received))
    announced = False
    while not stops:
        for child in children:
            child.keep_running()
        if not announced and (announced := is_ready()):
            announce()
        time.sleep(0.2 if announced else 0.03)
    _stop(children, hurry=lambda: stops.count(signal.SIGINT) > 1)


def _stop(children: Sequence[Child], hurry: Callable[[], bool]) -> None:
    log.info("Stopping once the work in flight is done")
    began = time.monotonic()
    for child in children:
        if child.pid:
            os.kill(child.pid, signal.SIGTERM)
    while running := [child for child in children if child.pid and child.reap() is None]:
        for child in running:
            if hurry() or time.monotonic() - began > child.grace:
                child.kill()
        time.sleep(0.02)
