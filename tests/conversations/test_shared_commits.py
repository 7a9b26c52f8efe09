"""Appends that reach one process together share a statement, and each still has its own fate."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection

from conversations import appending, incoming, reading
from conversations.stores import database, sql, store_of
from spaces import services
from spaces.errors import ApiError
from spaces.models import Space
from spaces.receipts import Claim
from tests.ops import local
from tests.support.space import user
from tests.support.waiting import eventually

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(params=["both", "postgres"])
def space(request):
    if not sql.is_postgres():
        pytest.skip("SQLite shares only the commit")
    return services.save_space(Space(slug="shared", store=request.param), "test")


@pytest.fixture
def together(space, monkeypatch):
    """Sends appends, each a thread, a text and options, so that they form one group. Gives their futures."""
    monkeypatch.setattr(database._appends, "_patience", 60)
    kind, pool = (space.pk, space.updated_at), ThreadPoolExecutor(16)

    def send(*appends):
        futures = []

        def line_up(take):
            take()
            for thread, text, *options in appends:
                futures.append(pool.submit(append, space, thread, text, **(options[0] if options else {})))
                eventually(lambda: len(database._appends._waiting.get(kind, ())) == len(futures), 30, 0.001)

        database._appends.join(kind, None, line_up)
        return futures

    with pool:
        yield send


def append(space, thread, text, **options):
    try:
        batch = incoming.prepare([local.raw(user(text))])
        return appending.append(local.ref(space, thread), batch, **options)
    except ApiError as error:
        return error.code
    finally:
        connection.close()


def seqs(futures):
    answers = [future.result(30) for future in futures]
    return [
        a if isinstance(a, str) else (a if isinstance(a, dict) else json.loads(bytes(a)))["last_seq"]
        for a in answers
    ]


def texts(space, thread):
    """What the log holds, which the context must show too."""
    stored = [message["content"] for message in local.stored(space, thread)[1]]
    context = json.loads(reading.context_body(local.ref(space, thread)))
    assert [message["content"] for message in context["messages"]] == stored
    return stored


def test_old_and_new_conversations_are_written_by_one_statement(space, together, monkeypatch):
    for thread in "ab":
        append(space, thread, "old")
        texts(space, thread)
    statements, execute = [], sql._execute
    monkeypatch.setattr(sql, "_execute", lambda *args: statements.append(args[1]) or execute(*args))
    assert seqs(together(("a", "1"), ("b", "2"), ("c", "3"), ("d", "4"))) == [2, 2, 1, 1]
    assert sum("INSERT" in statement for statement in statements) == 1
    assert [texts(space, thread) for thread in "abcd"] == [["old", "1"], ["old", "2"], ["3"], ["4"]]
    assert store_of(space).count({"thread_id": "c"}) == 1


def test_a_refusal_and_a_second_append_to_one_conversation_spoil_nothing(space, together):
    stale, absent = {"expected_last_seq": 7}, {"create": False}
    sent = together(("a", "1"), ("b", "2", stale), ("a", "3"), ("c", "4", absent), ("d", "5"))
    assert seqs(sent) == [1, "stale", 2, "not_found", 1]
    assert local.threads(space) == ["a", "d"]
    assert texts(space, "a") == ["1", "3"]


def test_a_repeat_in_a_group_is_stored_once_and_the_others_go_through(space, together):
    keyed = {"claim": Claim("digest", space.pk, "fingerprint")}
    append(space, "a", "1", **keyed)
    assert seqs(together(("a", "1", keyed), ("b", "2"), ("c", "3"))) == [1, 1, 1]
    assert [texts(space, thread) for thread in "abc"] == [["1"], ["2"], ["3"]]


@pytest.mark.parametrize("change", ["appended", "deleted", "created"])
def test_a_conversation_that_changed_since_it_was_read_is_planned_again(space, together, monkeypatch, change):
    store, write_each = store_of(space), sql.write_each
    if change != "created":
        append(space, "a", "old")

    def overtaken(*args):
        if change == "deleted":
            store.delete([local.stored(space, "a")[0]])
        else:
            local.append(space, "a", user("between"), values={"key": 1})
        return write_each(*args)

    monkeypatch.setattr(sql, "write_each", overtaken)
    before = {"appended": ["old", "between"], "deleted": [], "created": ["between"]}[change]
    assert seqs(together(("a", "1"), ("b", "2"))) == [len(before) + 1, 1]
    assert [texts(space, thread) for thread in "ab"] == [[*before, "1"], ["2"]]


@contextmanager
def locked(space, thread):
    held, done = threading.Event(), threading.Event()

    def hold():
        store_of(space).edit(local.ref(space, thread), lambda draft: (held.set(), done.wait(30)))
        connection.close()

    (holder := threading.Thread(target=hold)).start()
    assert held.wait(30)
    yield
    done.set()
    holder.join()


def test_a_locked_conversation_holds_up_only_its_own_append(space, together):
    for thread in "ab":
        append(space, thread, "old")
    with locked(space, "a"):
        waiting, free = together(("a", "1"), ("b", "2"))
        assert seqs([free]) == [2]
        assert not waiting.done()
    assert seqs([waiting]) == [2]
