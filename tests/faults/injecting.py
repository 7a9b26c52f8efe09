"""The faults. Each one strikes, waits a little, and has healed what it broke when it returns."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from redis import RedisError

from tests.faults import cluster as hurt
from tests.faults.history import SPOILED, Fault
from tests.support.model import completion, failure
from tests.support.waiting import eventually

AT_ONCE = 2
WRITES_BETWEEN = 15
BAD_ANSWERS = [
    failure(500, SPOILED),
    failure(429, SPOILED),
    completion(None, refusal=SPOILED),
    completion(f"The summary is {SPOILED} because it breaks", "length"),
    completion(f"The summary is {SPOILED}.", "content_filter"),
    completion(" "),
    completion(None),
]


class Injector:
    def __init__(self, cluster, workload, seed, longest=3.0):
        self.cluster, self.workload, self.longest = cluster, workload, longest
        self.chance = random.Random(seed)

    def run(self, count, deck=None):
        """Deals from a shuffled deck, so every kind has its turn. Faults of different targets overlap."""
        deck = deck or DECK
        rounds = [self.chance.sample(deck, len(deck)) for _ in range(count // len(deck) + 1)]
        waiting = [fault for each in rounds for fault in each][:count]
        busy, futures, room = set(), [], threading.Semaphore(AT_ONCE)

        def strike(target, fault, chance):
            try:
                began = time.monotonic()
                fault(self, chance)
                self.workload.history.faults.append(Fault(fault.__name__, began, time.monotonic()))
            finally:
                busy.remove(target)
                room.release()

        def next_free():
            # A cache that is off can go wrong in no way, so Redis is spared until it is back on.
            free = (each for each in waiting[:6] if each[0] not in busy)
            return next((each for each in free if each[0] != "redis" or self.cluster.cache_is_on()), None)

        with ThreadPoolExecutor(AT_ONCE) as pool:
            while waiting and not any(future.done() and future.exception() for future in futures):
                room.acquire()
                if not (busy and self.chance.random() < 0.3):
                    self._await_writes()
                waiting.remove(chosen := eventually(next_free, timeout=240, interval=0.3))
                busy.add(chosen[0])
                futures.append(pool.submit(strike, *chosen, random.Random(self.chance.random())))
        for future in futures:
            future.result()
        self._await_writes()

    def _await_writes(self):
        goal = self.workload.acknowledged + WRITES_BETWEEN
        eventually(lambda: self.workload.acknowledged >= goal, timeout=240)

    def _linger(self, chance):
        time.sleep(chance.uniform(0.2, 1) * self.longest)

    def kill_web_worker(self, chance):
        server = chance.choice(self.cluster.webs)
        hurt.send(hurt.child(server, "web")[1:], signal.SIGKILL)
        eventually(lambda: hurt.answers(server))

    def kill_web_server(self, chance):
        hurt.kill_whole(server := chance.choice(self.cluster.webs))
        hurt.revive(server)

    def freeze_web_server(self, chance):
        with hurt.frozen(chance.choice(self.cluster.webs)):
            self._linger(chance)

    def kill_worker(self, chance):
        hurt.kill_child(chance.choice(self.cluster.workers), "worker")

    def kill_scheduler(self, chance):
        hurt.kill_child(self.cluster.workers[0], "scheduler")

    def kill_worker_server(self, chance):
        hurt.kill_whole(server := chance.choice(self.cluster.workers))
        hurt.revive(server)

    def restart_postgres(self, chance):
        self.cluster.postgres.stop()
        self._linger(chance)
        hurt.revive(self.cluster.postgres)

    def kill_postgres(self, chance):
        hurt.kill_whole(self.cluster.postgres)
        hurt.revive(self.cluster.postgres)

    def freeze_postgres(self, chance):
        with hurt.frozen(self.cluster.postgres):
            self._linger(chance)
            self._linger(chance)

    def flush_redis(self, chance):
        with self.workload.losing_redis(), self.cluster.redis.client() as client:
            client.flushall()

    def kill_redis(self, chance):
        with self.workload.losing_redis():
            self.cluster.redis.kill()
            self._linger(chance)
            self.cluster.redis.start()

    def restart_redis_from_old_snapshot(self, chance):
        """It is back at once, so that a writer may well not notice, and the cache stays on."""
        redis = self.cluster.redis
        with redis.client() as client:
            client.save()
        self._linger(chance)
        with self.workload.losing_redis():
            redis.kill()
            redis.start()
        (redis.folder / "dump.rdb").unlink()

    def freeze_redis(self, chance):
        with hurt.frozen(self.cluster.redis):
            self._linger(chance)

    def drop_broker_messages(self, chance):
        """The workers are held still meanwhile, or they would take each message first."""
        first, second = self.cluster.workers
        with hurt.frozen(first), hurt.frozen(second):
            self._linger(chance)
            with suppress(RedisError), self.cluster.redis.client() as client:
                client.delete(hurt.QUEUE)

    def hang_model(self, chance):
        over = threading.Event()
        self._misbehave(chance, lambda request: over.wait() and hurt.list_marks)
        over.set()

    def fail_model(self, chance):
        self._misbehave(chance, lambda request: chance.choice(BAD_ANSWERS))

    def _misbehave(self, chance, answer):
        model = self.workload.model
        asked, model.answer = len(model.requests), answer
        with suppress(AssertionError):  # every fold may be waiting out an earlier fault
            eventually(lambda: len(model.requests) > asked, timeout=10)
        self._linger(chance)
        model.answer = hurt.list_marks


TARGETS = {
    "web": [Injector.kill_web_worker, Injector.kill_web_server, Injector.freeze_web_server],
    "worker": [
        Injector.kill_worker,
        Injector.kill_scheduler,
        Injector.kill_worker_server,
        Injector.drop_broker_messages,
    ],
    "postgres": [Injector.restart_postgres, Injector.kill_postgres, Injector.freeze_postgres],
    "redis": [
        Injector.flush_redis,
        Injector.kill_redis,
        Injector.restart_redis_from_old_snapshot,
        Injector.freeze_redis,
    ],
    "model": [Injector.hang_model, Injector.fail_model],
}
DECK = [(target, fault) for target, faults in TARGETS.items() for fault in faults]
