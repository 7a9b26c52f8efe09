"""One walk over every route under a space. A new route fails it until `ROUTES` says how to call it."""

from typing import NamedTuple

from config.urls import urlpatterns
from tests.sessions.calls import begin, commit, recall, remember, session_path, start_run
from tests.support.space import assistant, ok, user

SPACE = "api/v1/spaces/<slug:slug>/"
SECRET = "pelican"
MEMORY = {"memory_id": "notes", "type": "long_term"}
EVERYTHING = {"all": True}
REPEATED = {"Idempotency-Key": "the same in both partitions"}


class Call(NamedTuple):
    """`shows`: to the partition's own key, the answer holds the secret."""

    path: str
    json: object = None
    params: dict | None = None
    shows: bool = False


# In an order in which the partition's own key can make them all. `{names}` are that partition's ids.
ROUTES = {
    "GET messages": Call("/messages", shows=True),
    "GET context": Call("/context", params={"q": "bird"}, shows=True),
    "GET search": Call("/search", params={"q": "bird"}, shows=True),
    "GET conversation": Call("/conversation", shows=True),
    "GET conversations": Call("/conversations", params={"include": "state", "thread_id": None}, shows=True),
    "GET state": Call("/state", shows=True),
    "GET artifacts": Call("/artifacts", shows=True),
    "GET artifacts/<path:name>": Call("/artifacts/user:photo", shows=True),
    "GET bindings/<path:session_id>": Call("/bindings/s", shows=True),
    "GET memory": Call("/memory", params=MEMORY, shows=True),
    "GET runs/<run_id>": Call("/runs/{run}", shows=True),
    "GET cleanup/<slug:job_id>": Call("/cleanup/{cleanup}"),
    "GET rebuild/<slug:job_id>": Call("/rebuild/{rebuild}"),
    "GET openai/models": Call("/openai/models"),
    "POST conversation/fork": Call("/conversation/fork", {"scope": {"thread_id": "copy"}}, shows=True),
    "POST conversation": Call("/conversation", params={"thread_id": "new"}, shows=True),
    "PATCH conversation/state": Call("/conversation/state", {"app:a": 1, "user:a": 1}, shows=True),
    "POST openai/chat/completions": Call(
        "/openai/chat/completions", {"model": "m", "messages": [user("Hi")]}
    ),
    "POST messages": Call("/messages", {"messages": [user("Hi"), assistant("Hello")]}),
    "POST summarize": Call("/summarize"),
    "PUT messages/<int:seq>/pin": Call("/messages/1/pin"),
    "DELETE messages/<int:seq>/pin": Call("/messages/2/pin"),
    "DELETE messages/<int:seq>": Call("/messages/1"),
    "DELETE messages/last": Call("/messages/last"),
    "PUT artifacts/<path:name>": Call("/artifacts/user:photo", "other"),
    "DELETE artifacts/<path:name>": Call("/artifacts/user:photo"),
    "PUT bindings/<path:session_id>": Call("/bindings/s", {"chat_id": "other"}),
    "DELETE bindings/<path:session_id>": Call("/bindings/s"),
    "PUT memory": Call("/memory", MEMORY | {"key": "k", "value": "other"}),
    "DELETE memory": Call("/memory", params=MEMORY),
    "POST runs": Call("/runs"),
    "POST runs/<run_id>/sessions": Call("/runs/{run}/sessions", {"name": "main"}),
    "POST runs/<run_id>/sessions/<session_id>/begin": Call("{session}/begin", shows=True),
    "POST runs/<run_id>/sessions/<session_id>/commit": Call("{session}/commit", {"messages": [user("Hi")]}),
    "POST runs/<run_id>/fork": Call("/runs/{run}/fork"),
    "POST runs/<run_id>/restart": Call("/runs/{run}/restart"),
    "POST runs/<run_id>/finish": Call("/runs/{run}/finish"),
    "POST rebuild": Call("/rebuild", EVERYTHING),
    "DELETE rebuild/<slug:job_id>": Call("/rebuild/{rebuild}"),
    "DELETE cleanup/<slug:job_id>": Call("/cleanup/{cleanup}"),
    "POST conversation/end": Call("/conversation/end"),
    "DELETE conversation": Call("/conversation"),
    "POST cleanup": Call("/cleanup", EVERYTHING, {"flow_id": None, "thread_id": None, "user_id": None}),
}


def routes_in(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        if hasattr(each, "url_patterns"):
            yield from routes_in(each.url_patterns, route)
        elif route.startswith("api/v1/spaces/") and route.count("/") > 3:
            view = each.callback.view_class
            for method in view.http_method_names:
                if hasattr(view, method):
                    yield f"{method.upper()} {route.removeprefix(SPACE)}"


def fill(space):
    state = dict.fromkeys(("own", "app:shared", "user:shared"), SECRET)
    space.append(user(f"My bird is a {SECRET}."), assistant("A fine bird."), state=state)
    ok(space.put("/messages/2/pin"))
    for name in (SECRET, "user:photo"):
        ok(space.put(f"/artifacts/{name}", content=SECRET, headers=REPEATED if name == SECRET else {}))
    ok(space.put("/bindings/s", json={"chat_id": SECRET}))
    ok(remember(space, "k", SECRET))
    run = start_run(space, bird=SECRET)
    ok(remember(space, "k", SECRET, type="session", run_id=run))
    session = session_path(space, run)
    commit(space, session, user(SECRET))
    jobs = {kind: ok(space.at(thread_id="none").post(f"/{kind}"))["id"] for kind in ("cleanup", "rebuild")}
    return {"run": run, "session": session} | jobs


def everything_in(space, ids):
    paths = (
        "/messages",
        "/context",
        "/conversation",
        "/artifacts",
        "/artifacts/user:photo",
        f"/runs/{ids['run']}",
    )
    return [
        *(space.get(path).text for path in paths),
        ok(space.get("/bindings/s"))["chat_id"],
        ok(recall(space)),
        ok(recall(space, type="session", run_id=ids["run"])),
        begin(space, ids["session"]),
        [each["id"] for each in ok(space.at(flow_id=None, thread_id=None).get("/conversations"))["data"]],
    ]


def send(space, route, ids, headers=None, **params):
    call = ROUTES[route]
    options = {"json": call.json, "params": (call.params or {}) | params, "headers": headers}
    return space.request(route.split()[0], call.path.format(**ids), **options)


def test_a_key_pinned_to_one_partition_reaches_nothing_of_another(make_space, model):
    assert set(routes_in(urlpatterns)) == set(ROUTES), "Say in ROUTES how to call each route under a space."
    server = make_space().server
    space = make_space(partition_key="tenant_id", provider=model.register(server), artifact_store="memory")
    grant = {"spaces": [space.slug], "permissions": ["read", "write", "delete", "proxy"]}
    ours, theirs = (
        space.at(tenant_id=None, user_id="ada").with_key(server.make_key(partition=name, **grant))
        for name in ("ours", "theirs")
    )
    ids = fill(theirs)
    before = everything_in(theirs, ids)

    for route, call in ROUTES.items():
        assert send(ours, route, ids, tenant_id="theirs").status_code == 403, route
        assert send(ours, route, ids, tenantId="theirs").status_code == 403, route
        assert send(ours, route, ids, all_partitions="true").status_code in (400, 403), route
        answer = send(ours, route, ids, REPEATED if route == "POST runs" else None)
        assert answer.status_code in ((404,) if "{" in call.path else (200, 201, 404)), (route, answer.text)
        assert SECRET not in answer.text + str(answer.headers), route
    elsewhere = {"scope": {"tenant_id": "theirs"}}
    assert [ours.post(path, json=elsewhere).status_code for path in ("/cleanup", "/conversation/fork")] == [
        403
    ] * 2
    assert recall(ours, type="session", run_id=ids["run"]).status_code == 404
    assert recall(ours, memory_id="{{run.bird}}", run_id=ids["run"]).status_code == 404
    assert not any(SECRET.encode() in request.body for request in model.requests)
    assert everything_in(theirs, ids) == before

    # The same calls work with the partition's own key, so it was the wall that stopped them.
    for route, call in ROUTES.items():
        answer = send(theirs, route, ids)
        assert answer.is_success and (SECRET in answer.text or not call.shows), (route, answer.text)
