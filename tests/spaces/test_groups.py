"""Threads that share work, and processes that take turns."""

import multiprocessing
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spaces.groups import Groups
from spaces.sqlite.turns import turn
from tests.support.waiting import eventually


class Gate:
    """Holds the group of the job "first" until it is opened."""

    def __init__(self, patience):
        self.groups, self.served, self.opened = Groups(patience), [], threading.Event()

    def serve(self, take):
        self.served.append(jobs := take())
        if "first" in jobs:
            assert self.opened.wait(30)
        if "bad" in jobs:
            raise ValueError(len(jobs))

    def line_up(self, pool, *jobs):
        futures = [pool.submit(self.groups.join, "kind", "first", self.serve)]
        eventually(lambda: self.served)
        futures += [pool.submit(self.groups.join, "kind", job, self.serve) for job in jobs]
        return futures

    def open_when_waiting(self, count):
        eventually(lambda: len(self.groups._waiting.get("kind", ())) == count)
        self.opened.set()


def test_jobs_that_arrive_during_a_group_are_the_next_one_and_other_kinds_do_not_wait():
    gate = Gate(patience=60)
    with ThreadPoolExecutor() as pool:
        gate.line_up(pool, "a", "b", "c")
        gate.groups.join("another kind", "x", gate.serve)
        gate.open_when_waiting(3)
    assert [sorted(jobs) for jobs in gate.served] == [["first"], ["x"], ["a", "b", "c"]]


def test_an_error_reaches_its_whole_group_and_no_other():
    gate = Gate(patience=60)
    with ThreadPoolExecutor() as pool:
        first, *others = gate.line_up(pool, "a", "bad")
        gate.open_when_waiting(2)
    assert first.exception() is None
    assert [future.exception().args for future in others] == [(2,), (2,)]
    gate.groups.join("kind", "later", gate.serve)
    assert gate.served[-1] == ["later"]


def test_a_stuck_group_holds_up_nobody_after_it():
    gate = Gate(patience=0.01)
    with ThreadPoolExecutor() as pool:
        first, second = gate.line_up(pool, "a")
        second.result(30)
        assert not first.done()
        gate.opened.set()


@pytest.mark.parametrize("seed", range(3))
def test_each_job_is_served_once_and_before_its_thread_goes_on(seed):
    groups, done, pauses = Groups(patience=0.001), [], random.Random(seed)

    def serve(take):
        time.sleep(pauses.choice([0, 0, 0.002]))
        jobs = take()
        time.sleep(pauses.choice([0, 0, 0.002]))
        done.extend(jobs)

    def run(job):
        groups.join(job % 2, job, serve)
        return job in done

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(run, range(1500)))
    assert sorted(done) == list(range(1500))
    assert not groups._leaders and not groups._waiting


def test_a_forked_process_waits_for_its_turn_like_any_other():
    forking = multiprocessing.get_context("fork")
    may_start, got_it = forking.Event(), forking.Event()

    def write():
        may_start.wait(30)
        with turn():
            got_it.set()

    with turn():  # opens the lock's files, as the launcher does before it forks
        pass
    (child := forking.Process(target=write)).start()
    with turn():
        may_start.set()
        assert not got_it.wait(0.3)
    assert got_it.wait(30)
    child.join()
