"""Keys, permissions, partitions and flow binding."""

import time
from datetime import UTC, datetime, timedelta

from tests.support.space import ok, turns, unique, user

HELLO = {"messages": [user("Hello")]}


def keyed(space, **fields):
    return space.with_key(space.server.make_key(**{"spaces": [space.slug]} | fields))


def test_a_key_is_shown_once_and_stops_working_when_revoked_or_expired(server):
    space = server.make_space()
    made = ok(server.admin.post("/keys", json={"name": "bot", "spaces": [space.slug]}))
    assert made["key"] not in server.admin.get(f"/keys/{made['id']}").text + server.admin.get("/keys").text
    expired = keyed(space, expires_at=(datetime.now(UTC) - timedelta(seconds=1)).isoformat())
    for _ in range(6):
        space.with_key(made["key"]).append(user("Hello"))
    ok(server.admin.delete(f"/keys/{made['id']}"))
    time.sleep(1)  # the promised time for every process to know
    for caller in (*[space.with_key(made["key"])] * 6, expired, space.with_key("guess")):
        assert caller.get("/context").status_code == 401
    assert server.client().get(f"{space.url}/context").json()["error"]["code"] == "invalid_key"


def test_each_call_needs_its_permission(embedded):
    space = embedded.make_space()
    calls = [
        ("read", "GET", "/context"),
        ("read", "GET", "/conversations"),
        ("write", "POST", "/messages"),
        ("write", "DELETE", "/messages/last"),
        ("delete", "DELETE", "/messages/1"),
        ("delete", "DELETE", "/conversation"),
    ]
    space.append(*turns(2))
    callers = {
        permission: keyed(space, permissions=[permission]) for permission in ("read", "write", "delete")
    }
    for needed, method, path in calls:
        for held, caller in callers.items():
            response = caller.request(method, path, json=HELLO if method == "POST" else None)
            assert response.is_success if held == needed else response.status_code == 403
    assert embedded.client(callers["write"].key).get("/spaces").status_code == 403


def test_a_key_reaches_only_its_spaces_and_needs_all_their_labels(embedded):
    space = embedded.make_space(required_permissions=["hr", "eu"])
    assert keyed(space, permissions=["read", "hr", "eu"]).get("/context").status_code == 200
    assert "'eu'" in keyed(space, permissions=["read", "hr"]).get("/context").json()["error"]["message"]
    assert embedded.make_space().with_key(keyed(space).key).get("/context").status_code == 403


def test_a_pinned_key_fills_in_its_partition_and_reaches_no_other(make_space):
    space = make_space(partition_key="tenant_id")
    space.append(user("Theirs"))
    pinned = keyed(space, partition="ours").at(tenant_id=None)
    ok(pinned.post("/messages", json=HELLO, headers={"Idempotency-Key": "k"}))
    ok(space.post("/messages", json=HELLO, headers={"Idempotency-Key": "k"}))
    assert pinned.messages() == space.at(tenant_id="ours").messages() == [user("Hello")]
    assert len(space.log()) == 2
    assert pinned.at(tenant_id="tenant-1").get("/context").status_code == 403
    assert pinned.get("/conversations", params={"all_partitions": "true"}).status_code == 403
    assert keyed(space).at(tenant_id=None).get("/context").status_code == 400
    assert keyed(make_space(), partition="ours").get("/context").status_code == 403
    admin = {"permissions": ["admin"], "partition": "ours"}
    assert space.server.admin.post("/keys", json=admin).status_code == 400


def test_a_bound_space_serves_its_flows_agents_and_an_unbound_one_is_attached(embedded):
    def make(kind, **fields):
        return ok(embedded.admin.post(f"/{kind}", json={"slug": unique()} | fields))["slug"]

    ours, theirs = make("flows"), make("flows")
    bound, unbound = embedded.make_space(flow=ours), embedded.make_space().at(flow_id=None)
    insider = embedded.make_key(agent=make("agents", flow=ours))
    outsider = embedded.make_key(agent=make("agents", flow=theirs, spaces=[unbound.slug]))
    bound.at(flow_id=None).with_key(insider).append(user("Hello"))
    assert bound.messages() == [user("Hello")]
    assert bound.at(flow_id=theirs).get("/context").status_code == 403
    assert bound.at(flow_id=None).with_key(outsider).get("/context").status_code == 403
    assert unbound.with_key(insider).get("/context").status_code == 403
    unbound.with_key(outsider).append(user("Hi"))
    assert unbound.at(flow_id=theirs).messages() == [user("Hi")]
    assert unbound.at(flow_id=ours).with_key(outsider).get("/context").status_code == 403
    attach = {"slug": unique(), "flow": theirs, "spaces": [bound.slug]}
    assert embedded.admin.post("/agents", json=attach).status_code == 400
