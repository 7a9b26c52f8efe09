import pytest

from tests.support.space import ok, turns, unique, user
from tests.support.waiting import eventually

one_store = pytest.mark.parametrize("make_space", ["embedded"], indirect=True)
USER_SCOPE = ["app_name", "user_id", "session_id"]


def clean(space, params=None, headers=None, **body):
    return space.unscoped().post("/cleanup", params=params, headers=headers, json=body)


def listed(space, name="thread_id", **params):
    page = ok(space.unscoped().get("/conversations", params=params))
    return sorted(conversation["scope"][name] for conversation in page["data"])


def fill(space, *threads, **scope):
    for thread in threads:
        space.at(thread_id=thread, **scope).append(user(f"hello from {thread}"))


def test_part_of_a_scope_is_counted_and_then_removed(space):
    fill(space, "a", "b", flow_id="old")
    fill(space, "c", flow_id="new")
    assert space.at(flow_id="old", thread_id="a").context()["last_seq"] == 1

    assert ok(clean(space, scope={"flowId": "old"}, dry_run=True))["conversations"] == 2
    assert listed(space) == ["a", "b", "c"]

    answer = ok(clean(space, scope={"flow_id": "old"}))
    assert (answer["conversations"], answer["status"]) == (2, "done")
    assert listed(space) == ["c"]
    assert space.at(flow_id="old", thread_id="a").context()["messages"] == []
    assert ok(space.unscoped().get(f"/cleanup/{answer['id']}")) == answer


def test_an_idle_time_spares_what_is_newer_and_all_shared_state(space):
    space.append(user("hi"), state={"app:theme": "dark"})

    assert ok(clean(space, idle_for=3600))["conversations"] == 0
    assert ok(clean(space, idle_for=0))["conversations"] == 1
    assert listed(space) == []
    assert ok(space.get("/state"))["state"] == {"app:theme": "dark"}


def test_a_user_goes_with_the_state_that_they_share(make_space):
    space = make_space(scope=USER_SCOPE)
    ada, bob = space.at(user_id="ada"), space.at(user_id="bob")
    ada.append(user("hi"), state={"user:name": "Ada", "app:theme": "dark"})
    ada.at(session_id="2").append(user("again"))
    bob.append(user("hi"), state={"user:name": "Bob"})

    assert ok(clean(space, scope={"user_id": "ada", "session_id": "2"}))["shared_state"] == 0
    answer = ok(clean(space, user_id="ada"))

    assert (answer["conversations"], answer["shared_state"]) == (1, 1)
    assert ok(ada.get("/state"))["state"] == {"app:theme": "dark"}
    assert ok(bob.get("/conversation"))["state"] == {"app:theme": "dark", "user:name": "Bob"}
    ok(clean(space, all=True))
    assert ok(bob.get("/state"))["state"] == {}


def test_a_repeat_gets_the_first_answer_and_removes_nothing_more(space):
    fill(space, "a")
    key = {"Idempotency-Key": unique()}
    first = ok(clean(space, headers=key, all=True))
    ok(clean(space, all=True))
    fill(space, "b")

    assert ok(clean(space, headers=key, all=True)) == first
    assert clean(space, headers=key, idle_for=0).status_code == 409
    assert listed(space) == ["b"]


@one_store
def test_a_job_that_outlasts_the_wait_is_finished_by_a_worker(space):
    fill(space, "a", "b")
    started = clean(space, {"wait": 0}, all=True)
    fill(space, "later")

    assert (started.status_code, started.json()["conversations"]) == (202, 2)
    job = ok(space.unscoped().get(f"/cleanup/{started.json()['id']}", params={"wait": 60}))
    assert (job["status"], job["done"], job["total"]) == ("done", 2, 2)
    assert listed(space) == ["later"]


@one_store
def test_what_a_key_or_a_bound_space_fills_in_is_no_filter(make_space):
    flow = unique("flow")
    server = make_space().server
    ok(server.admin.post("/flows", json={"slug": flow}))
    space = make_space(flow=flow, partition_key="tenant_id")
    fill(space, "a")
    fill(space, "b", tenant_id="other")
    pinned = space.with_key(
        server.make_key(spaces=[space.slug], permissions=["delete"], partition="tenant-1")
    )

    for refused in clean(pinned), clean(pinned, scope={}), clean(space, {"tenant_id": "tenant-1"}):
        assert (refused.status_code, refused.json()["error"]["param"]) == (400, "all")
    assert ok(clean(pinned, all=True))["conversations"] == 1
    assert listed(space, all_partitions="true") == ["b"]


@one_store
def test_a_bound_space_is_selected_whole_though_runs_record_no_flow(make_space):
    flow = unique("flow")
    ok(make_space().server.admin.post("/flows", json={"slug": flow}))
    space = make_space(flow=flow)
    fill(space, "a")
    own = space.unscoped()
    run = "/runs/" + ok(own.post("/runs"))["id"]
    session = ok(own.post(f"{run}/sessions", json={"name": "s", "persistent": True}))["id"]
    ok(own.post(f"{run}/sessions/{session}/commit", json={"messages": [user("in a run")]}))

    assert "in a run" in space.server.run("memory", "export", "--space", space.slug).stdout
    assert ok(clean(space, scope={"flow_id": flow}, dry_run=True))["runs"] == 0
    assert ok(clean(space, all=True)).items() >= {"conversations": 2, "runs": 1}.items()


@one_store
def test_a_cleanup_stays_in_its_partition_unless_an_admin_says_otherwise(make_space):
    space = make_space(partition_key="tenant_id")
    for tenant in "abc":
        fill(space, tenant, tenant_id=tenant)
    make_key = space.server.make_key
    plain = space.with_key(make_key(spaces=[space.slug], permissions=["read", "delete"]))
    pinned = space.with_key(make_key(spaces=[space.slug], permissions=["read", "delete"], partition="a"))
    writer = space.with_key(make_key(spaces=[space.slug]))

    assert clean(plain, all=True).json()["error"]["param"] == "tenant_id"
    assert clean(plain, all=True, all_partitions=True).status_code == 403
    assert clean(pinned, scope={"tenant_id": "b"}).status_code == 403
    assert clean(writer, scope={"tenant_id": "b"}).status_code == 403
    job = ok(clean(plain, scope={"tenant_id": "b"}))
    assert pinned.unscoped().get(f"/cleanup/{job['id']}").status_code == 404
    assert listed(space, all_partitions="true") == ["a", "c"]
    assert ok(clean(space, {"all_partitions": "true"}, all=True))["conversations"] == 2


@one_store
@pytest.mark.parametrize(
    "body",
    [
        {"scope": {"thred_id": "a"}},
        {"scope": {"thread_id": ""}},
        {"scope": {"thread_id": None}},
        {"scope": {"thread_id": "a\0"}},
        {"scope": {"threadId": "a", "thread_id": "b"}},
        {"scope": {"user_id": "a"}, "user_id": "b"},
        {"user_id": "", "all": True},
        {"idle_for": -1},
        {"idle_for": 1e300},
        {"all": "yes"},
        {"all": True, "dryrun": True},
    ],
)
def test_a_doubtful_filter_is_refused_and_removes_nothing(space, body):
    fill(space, "a")
    assert clean(space, **body).status_code == 400
    assert listed(space) == ["a"]


def test_a_user_is_erased_across_spaces_within_one_partition(server):
    name = unique("user")
    owned, walled = server.make_space(), server.make_space(partition_key="tenant_id")
    fill(owned, "mine", user_id=name)
    fill(owned, "anyones")
    fill(walled, "here", user_id=name)
    fill(walled, "namesake", user_id=name, tenant_id="other")

    assert server.admin.post("/erasures", json={"user_id": name}).json()["error"]["param"] == "partition"
    body = {"user_id": name, "partition": "tenant-1"}
    found = ok(server.admin.post("/erasures", json=body | {"dry_run": True}))
    assert set(found["spaces"]) == {owned.slug, walled.slug}
    assert {owned.slug, walled.slug} & set(found["spaces_without_users"]) == {owned.slug}

    with server.client(server.make_key(spaces=[owned.slug], permissions=["delete"])) as client:
        assert client.post("/erasures", json=body).status_code == 403
    job = ok(server.admin.post("/erasures", json=body))
    assert ok(server.admin.get(f"/erasures/{job['id']}", params={"wait": 60}))["conversations"] == 2
    assert (listed(owned), listed(walled, all_partitions="true")) == (["anyones"], ["namesake"])


@one_store
def test_summaries_are_rebuilt_with_the_present_model(make_space, model):
    space = make_space(window_size=4)
    other = space.at(thread_id="other")
    for each in space, other:
        each.append(*turns(6))
        assert each.context(wait=30)["summary"]
    model.answer = "The customer asked after several parcels, and each was found at its depot."
    space.configure(provider=model.register(space.server))
    writer = space.with_key(space.server.make_key(spaces=[space.slug]))

    assert writer.unscoped().post("/rebuild", json={"all": True}).status_code == 403
    assert ok(writer.post("/rebuild"))["conversations"] == 1
    eventually(lambda: model.answer in space.context()["summary"]["text"])
    assert model.answer not in other.context()["summary"]["text"]
    assert ok(space.unscoped().post("/rebuild", json={"all": True}))["conversations"] == 2
    eventually(lambda: model.answer in other.context()["summary"]["text"])
