"""Faults in the production set-up. The tests share one cluster, and each heals what it breaks."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import httpx2
import pytest

from tests.faults import checker, planted, run
from tests.faults.cluster import (
    QUEUE,
    Cluster,
    allowance,
    answers,
    frozen,
    kill_child,
    kill_whole,
    revive,
)
from tests.faults.injecting import DECK
from tests.faults.workload import Workload
from tests.support.space import ok, turns, unique, user
from tests.support.waiting import eventually

SIGNED_IN = {"Cookie": "memspace_session=one-that-must-be-looked-up"}
LOCK_NEWEST = "SELECT FROM conversations_conversation ORDER BY id DESC LIMIT 1 FOR UPDATE"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


def through_each(cluster, **settings):
    """One conversation, by way of each web server."""
    space = eventually(lambda: cluster.webs[0].make_space(**settings))
    return [replace(space, server=web) for web in cluster.webs]


def cached(cluster, *spaces):
    """Returns once Redis holds the conversation, and each server has had time to trust it."""
    cluster.turn_cache_on()

    def filled(space):
        client.flushall()
        space.context()
        return any(client.hexists(key, "view") for key in client.keys("memspace:*:cache:*"))

    with cluster.redis.client() as client:
        for space in spaces:
            eventually(lambda space=space: filled(space))


@contextmanager
def within(seconds):
    began = time.monotonic()
    yield
    assert time.monotonic() - began < allowance(seconds)


@contextmanager
def redis_down(cluster):
    with cluster.redis.client() as client:
        client.save()
    cluster.redis.kill()
    try:
        yield
    finally:
        cluster.redis.start()
        (cluster.redis.folder / "dump.rdb").unlink()


def redis_frozen(cluster):
    return frozen(cluster.redis)


@contextmanager
def database_down(cluster):
    cluster.postgres.stop()
    until = time.monotonic() + 8.5  # a back-off that doubled from a second would next try at 15
    try:
        yield
        time.sleep(max(until - time.monotonic(), 0))
    finally:
        revive(cluster.postgres)


def database_frozen(cluster):
    return frozen(cluster.postgres)


def gauge(server, name):
    return float(
        re.search(rf"^memspace_{name} (\S+)", server.admin.get(f"{server.url}/metrics").text, re.M)[1]
    )


def test_a_worker_killed_in_a_fold_shows_as_backlog_and_the_fold_is_saved_once(cluster, model):
    model.answer = model.hang(then="The first try.")
    space, _ = through_each(cluster, window_size=4, provider=model.register(cluster.webs[0]))
    space.append(*turns(4))
    eventually(lambda: model.requests)
    model.answer = "The second try."
    with within(30):
        for worker in cluster.workers:
            kill_child(worker, "worker")
        model.release()
        eventually(lambda: gauge(space.server, "fold_backlog_age_seconds") > 2)
        assert gauge(space.server, "fold_backlog") == 1
        eventually(lambda: gauge(space.server, "fold_backlog") == 0, timeout=240, interval=0.5)
    assert space.context()["summary"]["text"] == "The second try."
    assert len(model.requests) == 2


def test_a_fold_whose_broker_message_is_lost_is_found_by_the_sweep(cluster):
    space, _ = through_each(cluster, window_size=4)
    with cluster.redis.client() as client, frozen(cluster.workers[0]), frozen(cluster.workers[1]):
        for waiting in client.client_list():
            if waiting["cmd"] == "brpop":  # or Redis would hand the message to a worker's socket
                client.client_kill_filter(_id=waiting["id"])
        space.append(*turns(4))
        eventually(lambda: any(b"summarizer.fold" in message for message in client.lrange(QUEUE, 0, -1)))
        client.delete(QUEUE)
    with within(30):
        eventually(lambda: ok(space.get("/conversation"))["folded_seq"], timeout=240, interval=0.2)


@pytest.mark.parametrize("outage", [redis_down, redis_frozen])
def test_without_redis_both_keeps_serving_and_is_not_stale_when_it_returns(cluster, outage):
    writer, reader = through_each(cluster, store="both")
    volatile, _ = through_each(cluster, store="redis")
    writer.append(user("The code is 4711."))
    cached(cluster, writer, reader)
    with outage(cluster), ThreadPoolExecutor() as pool, within(6):
        refused = pool.submit(volatile.get, "/context")
        ok(writer.delete("/messages/1"))
        writer.append(user("Forget it."))
        assert reader.context()["messages"] == [user("[redacted]"), user("Forget it.")]
        assert (refused.result().status_code, refused.result().headers["Retry-After"]) == (503, "1")
    cluster.turn_cache_on()  # sooner than the sweep, and with the old entry still in Redis
    until = time.monotonic() + 2.5
    while time.monotonic() < until:
        for space in (reader, writer):
            assert space.context()["messages"] == [user("[redacted]"), user("Forget it.")]
        time.sleep(0.05)


def test_a_writer_killed_between_its_commit_and_the_cache_update_leaves_nothing_stale(cluster):
    writer, reader = through_each(cluster, store="both")
    writer.append(user("one"))
    cached(cluster, writer, reader)
    request = {"json": {"messages": [user("two")]}, "headers": {"Idempotency-Key": unique()}}
    with cluster.connect() as holder, ThreadPoolExecutor() as pool:
        # The append waits for this lock, and commits once it is free, though its sender is dead by then.
        holder.execute(LOCK_NEWEST)
        sent = pool.submit(writer.post, "/messages", **request)
        eventually(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
        kill_child(writer.server, "web")
        assert isinstance(sent.exception(), httpx2.TransportError)
    eventually(lambda: len(reader.log()) == 2)
    assert reader.context()["messages"] == [user("one"), user("two")]
    assert ok(reader.post("/messages", **request)) == {"first_seq": 2, "last_seq": 2}
    assert reader.context()["messages"] == [user("one"), user("two")]
    eventually(lambda: answers(writer.server))


def test_a_retry_settles_the_cache_that_its_dead_first_attempt_never_reached(cluster, model):
    model.answer = "Noted."
    healthy, _ = through_each(cluster, store="both", provider=model.register(cluster.webs[0]))
    chat = {"model": "stand-in", "messages": [user("three")]}
    steps = [
        ("POST", "/messages", {"messages": [user("two")]}, 2),
        ("POST", "/openai/chat/completions", chat, 4),
        ("DELETE", "/conversation", None, 0),
    ]
    healthy.append(user("one"))
    with planted.with_bug(cluster.server("web"), planted.death_before_settling) as unlucky:
        for method, path, body, last_seq in steps:
            eventually(lambda: answers(unlucky))
            cached(cluster, healthy)
            request = {"json": body, "headers": {"Idempotency-Key": unique()}}
            with pytest.raises(httpx2.TransportError):
                replace(healthy, server=unlucky).request(method, path, **request)
            assert len(healthy.log()) == last_seq
            ok(healthy.request(method, path, **request))
            assert healthy.context()["last_seq"] == last_seq, path


def test_a_delete_in_redis_that_died_before_its_receipt_is_not_done_twice(cluster):
    first, second = through_each(cluster, store="redis")
    first.append(user("old"))
    key = {"Idempotency-Key": unique()}
    with cluster.connect() as holder, ThreadPoolExecutor() as pool:
        holder.execute("LOCK TABLE spaces_auditentry")  # written after the delete, before the receipt commits
        pool.submit(first.delete, "/conversation", headers=key)
        eventually(lambda: second.messages() == [])
        kill_child(first.server, "web")
    second.append(user("new"))
    assert ok(second.delete("/conversation", headers=key)) == {"deleted": True}
    assert second.messages() == [user("new")]
    eventually(lambda: answers(first.server))


@pytest.mark.parametrize("outage", [database_down, database_frozen])
def test_without_the_database_callers_get_a_quick_503_and_then_recover(cluster, outage):
    spaces = [space for store in ("both", "postgres") for space in through_each(cluster, store=store)]
    for space in spaces[::2]:
        space.append(user("before"))
    request = {"json": {"messages": [user("during")]}, "headers": {"Idempotency-Key": unique()}}
    with outage(cluster), ThreadPoolExecutor(12) as pool, within(7):
        calls = [pool.submit(space.post, "/messages", **request) for space in spaces[::3]]
        calls += [pool.submit(space.get, "/messages") for space in spaces]
        calls += [pool.submit(spaces[2].get, "/context"), pool.submit(spaces[0].server.admin.get, "/spaces")]
        page = pool.submit(spaces[0].server.admin.get, spaces[0].server.url, headers=SIGNED_IN)
        for response in (call.result(timeout=60) for call in calls):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert "database" in response.json()["error"]["message"]
        assert page.result().status_code == 503 and "database" in page.result().text
    with within(4):
        for space in spaces[:2]:
            eventually(lambda space=space: space.post("/messages", **request).is_success)
            assert eventually(space.context)["messages"] == [user("before"), user("during")]


def test_a_database_that_has_turned_read_only_refuses_writes_and_serves_reads(cluster):
    space, _ = through_each(cluster, store="postgres")
    space.append(user("one"))

    def read_only(value):
        with cluster.connect(autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            connection.execute("SELECT pg_reload_conf()")

    read_only("on")
    try:
        eventually(lambda: not space.patch("/conversation/state", json={"a": 1}).is_success)
        refused = space.post("/messages", json={"messages": [user("two")]})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert eventually(space.messages) == [user("one")]
    finally:
        read_only("off")
    assert eventually(lambda: space.append(user("two")))["last_seq"] == 2


def test_a_statement_that_only_waits_for_a_lock_is_not_given_up(cluster):
    space, _ = through_each(cluster, store="postgres")
    space.append(user("one"))
    with ThreadPoolExecutor() as pool, cluster.connect() as holder:
        holder.execute(LOCK_NEWEST)
        sent = pool.submit(space.append, user("two"))
        time.sleep(1.6)
    assert sent.result()["last_seq"] == 2


def test_acknowledged_writes_survive_kill_9_of_server_and_database_and_the_loss_of_redis(cluster):
    spaces = [through_each(cluster, store=store, window_size=4)[0] for store in ("both", "postgres")]
    for space in spaces:
        for number in range(1, 9):
            space.append(*turns(1, number), state={"turn": number})
    for service in (cluster.postgres, cluster.redis, cluster.webs[0]):
        kill_whole(service)
    revive(cluster.postgres)
    cluster.redis.start()
    cluster.webs[0].start()
    for space in spaces:
        assert space.messages() == turns(8)
        assert ok(space.get("/conversation"))["state"] == {"turn": 8}
        assert space.context()["messages"][-2:] == turns(1, 8)


def test_the_checker_catches_a_server_that_does_not_settle_the_cache(cluster, model):
    with planted.with_bug(cluster.server("web"), planted.unsettled_cache) as buggy:
        workload = Workload([cluster.webs[0], buggy], ["both"], model, seed=1, pause=0.05)
        cluster.turn_cache_on()
        with workload.running():
            eventually(
                lambda: any(v.kind == "stale read" for v in checker.check(workload.history)), interval=0.5
            )


def test_a_seeded_run_of_every_fault_breaks_no_promise(cluster, model):
    workload = Workload(cluster.webs, cluster.stores, model, seed=7, pause=0.05)
    run.run(cluster, workload, len(DECK), seed=7, longest=1.5)
    history = workload.history
    violations = checker.check(history)
    assert not violations, "\n".join([*map(str, violations[:10]), run.keep_evidence(cluster, history)])
    assert len({fault.name for fault in history.faults}) == len(DECK)
    assert any(write.attempts > 1 for write in history.writes()) and model.requests
