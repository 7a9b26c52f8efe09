"""Lets threads share work that costs little more for many than for one, such as a commit.

Nobody waits for a group to fill. A job that finds no group under way is served at once. Those that arrive
meanwhile are the next group, which the first of their threads serves while the others sleep.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Job = TypeVar("Job")
Take = Callable[[], list[Job]]


class _Seat(Generic[Job]):
    __slots__ = ("bell", "error", "is_taken", "job")

    def __init__(self, job: Job) -> None:
        self.job, self.is_taken = job, False
        self.error: BaseException | None = None
        self.bell = threading.Lock()  # released when the job is done, or its thread is to lead
        self.bell.acquire()


class Groups(Generic[Job]):
    def __init__(self, patience: float) -> None:
        """After `patience` seconds behind a group that is stuck, the next one starts beside it."""
        self._patience, self._lock = patience, threading.Lock()
        self._leaders: dict[Hashable, _Seat[Job]] = {}
        self._waiting: dict[Hashable, list[_Seat[Job]]] = {}

    def join(self, kind: Hashable, job: Job, serve: Callable[[Take[Job]], None]) -> None:
        """Returns once `job` has been served, by this `serve` or by that of another job of its kind.

        `serve` calls its argument once, as late as it can, to take the jobs. What it raises, they all raise.
        """
        seat = _Seat(job)
        with self._lock:
            leads = self._leaders.setdefault(kind, seat) is seat
            if not leads:
                self._waiting.setdefault(kind, []).append(seat)
        if leads or self._comes_to_lead(kind, seat):
            self._lead(kind, seat, serve)
        elif seat.error:
            raise seat.error

    def _comes_to_lead(self, kind: Hashable, seat: _Seat[Job]) -> bool:
        if seat.bell.acquire(timeout=self._patience):
            return not seat.is_taken
        with self._lock:
            if not seat.is_taken:
                if seat in self._waiting.get(kind, ()):
                    self._waiting[kind].remove(seat)
                self._leaders[kind] = seat
                return True
        seat.bell.acquire()
        return False

    def _lead(self, kind: Hashable, own: _Seat[Job], serve: Callable[[Take[Job]], None]) -> None:
        others: list[_Seat[Job]] = []

        def take() -> list[Job]:
            with self._lock:
                others.extend(self._waiting.pop(kind, ()))
                for seat in others:
                    seat.is_taken = True
            return [own.job, *[seat.job for seat in others]]

        try:
            serve(take)
        except BaseException as error:
            for seat in others:
                seat.error = error
            raise
        finally:
            self._hand_over(kind, own)
            for seat in others:
                seat.bell.release()

    def _hand_over(self, kind: Hashable, own: _Seat[Job]) -> None:
        with self._lock:
            if self._leaders.get(kind) is not own:
                return
            if waiting := self._waiting.get(kind):
                self._leaders[kind] = successor = waiting.pop(0)
                successor.bell.release()
            else:
                del self._leaders[kind]
                self._waiting.pop(kind, None)
