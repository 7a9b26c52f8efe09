"""The administration API."""

import pytest

from tests.support.space import ok, turns, unique, user


def refusal(response):
    return response.status_code, response.json()["error"]["param"]


def test_a_space_needs_only_a_slug_and_renaming_keeps_it(server):
    slug = unique()
    made = ok(server.admin.post("/spaces", json={"slug": slug}))
    defaults = {"scope": ["flow_id", "thread_id"], "store": "both", "window_basis": "turns"}
    defaults |= {"window_size": 20, "token_ceiling": 32000, "trigger": 0.8, "summary_tokens": 2000}
    defaults |= {"summarize": True, "recursive": True, "flow": None, "partition_key": None, "idle_ttl": None}
    assert made | defaults == made
    assert refusal(server.admin.post("/spaces", json={"slug": slug})) == (409, "slug")
    ok(server.admin.patch(f"/spaces/{slug}", json={"name": "Support"}))
    assert ok(server.admin.get(f"/spaces/{slug}"))["name"] == "Support"
    assert server.admin.delete(f"/spaces/{slug}").status_code == 204
    assert server.admin.get(f"/spaces/{slug}").status_code == 404


@pytest.mark.parametrize(
    "fields",
    [
        *({"trigger": value} for value in (0, 1.01, "NaN")),
        *({"scope": value} for value in ([], ["limit"], ["a", "a"], "thread_id", ["no spaces"])),
        {"window_size": 0},
        {"partition_key": "wait"},
        {"required_permissions": ["a b"]},
        {"store": "redis"},
        {"flow": "unknown"},
        {"name": "a\0b"},
        {"windowsize": 3},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(embedded, fields):
    assert refusal(embedded.admin.post("/spaces", json={"slug": unique()} | fields)) == (400, *fields)


def test_lists_are_paged_by_cursor(server):
    slugs = [ok(server.admin.post("/flows", json={"slug": unique()}))["slug"] for _ in range(3)]
    seen, page = [], {"has_more": True, "next_cursor": 0}
    while page["has_more"]:
        page = ok(server.admin.get("/flows", params={"limit": 2, "cursor": page["next_cursor"]}))
        seen += [flow["slug"] for flow in page["data"]]
    assert seen[-3:] == slugs and len(set(seen)) == len(seen)


def test_a_providers_key_is_never_shown_and_never_follows_a_new_url(server, model):
    path = f"/providers/{model.register(server, api_key='sk-very-secret')}"
    assert "very-secret" not in server.admin.get(path).text + server.admin.get("/providers").text
    moved = {"base_url": model.base_url + "2"}
    assert refusal(server.admin.patch(path, json=moved)) == (400, "api_key")
    assert ok(server.admin.patch(path, json=moved | {"api_key": "sk-new"}))["has_api_key"] is True
    server.make_space(provider=path.rpartition("/")[2])
    assert server.admin.delete(path).status_code == 409


def test_a_change_that_would_strand_data_is_refused_until_the_space_is_empty(space):
    flow = ok(space.server.admin.post("/flows", json={"slug": unique()}))["slug"]
    changes = [{"scope": ["thread_id"]}, {"partition_key": "tenant_id"}, {"flow": flow}]
    space.append(user("Hello"))
    for change in changes:
        assert refusal(space.server.admin.patch(space.url, json=change)) == (409, *change)
    assert space.messages() == [user("Hello")]
    ok(space.delete("/conversation"))
    assert space.configure(scope=["thread_id"], flow=flow)["scope"] == ["thread_id"]


def test_data_moves_from_redis_to_the_database_whole_and_never_back(production):
    space, keyed = production.make_space(store="redis", window_size=4), {"Idempotency-Key": "first"}
    body = {"messages": turns(6), "state": {"step": 1, "app:theme": "dark"}}
    first = ok(space.post("/messages", json=body, headers=keyed))
    before = space.context(wait=30), space.log(), ok(space.get("/conversation"))
    space.configure(store="both")
    assert (space.context(), space.log(), ok(space.get("/conversation"))) == before
    assert ok(space.post("/messages", json=body, headers=keyed)) == first
    assert refusal(production.admin.patch(space.url, json={"store": "redis"})) == (409, "store")


def test_a_new_space_with_an_old_slug_starts_empty(space):
    space.append(user("Hello"))
    space.context()
    ok(space.server.admin.delete(space.url))
    assert space.get("/context").json()["error"]["code"] == "space_not_found"
    ok(space.server.admin.post("/spaces", json={"slug": space.slug, "store": space.store}))
    assert space.context()["messages"] == []
