"""How often the two hot paths go to the database and to Redis."""

import json
import time
from collections import Counter
from io import BytesIO

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from config.handlers import serve_hot
from conversations.stores import link, sql, switch
from spaces import lease, services
from spaces.models import AccessKey, Space

pytestmark = pytest.mark.django_db(transaction=True)
BODY = json.dumps({"messages": [{"role": "user", "content": "Hello"}]}).encode()


@pytest.fixture
def trips(monkeypatch):
    """Makes a call in a warm process, and counts its statements and Redis commands."""
    if not (sql.is_postgres() and settings.REDIS_URL):
        pytest.skip("SQLite runs in the process, so it has no round trips")
    counts = Counter()

    def counting(module, name, kind):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: counts.update([kind]) or original(*args))

    counting(sql, "_execute", "sql")
    counting(link, "_ask", "redis")
    monkeypatch.setattr(lease, "SECONDS", 3600)
    monkeypatch.setattr(lease, "REFRESH_AFTER", 3600)
    monkeypatch.setattr(switch, "state", lambda: switch.State(True, "fixed", time.monotonic() - 7200))

    def measure(key, method, endpoint, **headers):
        environ = {"REQUEST_METHOD": method, "PATH_INFO": f"/api/v1/spaces/hot/{endpoint}", **headers}
        environ |= {"QUERY_STRING": "flow_id=f&thread_id=t", "HTTP_AUTHORIZATION": f"Bearer {key}"}
        environ |= {"CONTENT_LENGTH": str(len(BODY)), "wsgi.input": BytesIO(BODY)}
        counts.clear()
        with CaptureQueriesContext(connection) as through_django:
            serve_hot(environ, lambda status, headers: counts.update([status[0]]))
        assert counts["2"] == 1
        return counts["sql"] + len(through_django), counts["redis"]

    return measure


@pytest.mark.parametrize(
    ("store", "append", "keyed_append", "read_after_it", "read_again"),
    [
        ("both", (1, 2), (1, 2), (0, 1), (0, 1)),
        ("postgres", (2, 0), (2, 0), (3, 0), (1, 0)),
        ("redis", (0, 2), (0, 3), (0, 3), (0, 1)),
    ],
)
def test_round_trips(trips, store, append, keyed_append, read_after_it, read_again):
    space = services.save_space(Space(slug="hot", store=store), "test")
    key = services.create_key(AccessKey(), "test", [space])
    for _ in range(2):
        trips(key, "POST", "messages")
        trips(key, "GET", "context")
    assert trips(key, "POST", "messages") == append
    assert trips(key, "POST", "messages", HTTP_IDEMPOTENCY_KEY="once") == keyed_append
    assert trips(key, "GET", "context") == read_after_it
    assert trips(key, "GET", "context") == read_again
