from tests.sessions.calls import begin, commit, files_in, recall, remember, session_path, start_run
from tests.support.space import ok, turns, unique


def filled(space):
    run = start_run(space)
    path = session_path(space, run)
    commit(space, path, *turns(1), provider_conversation_id="theirs")
    ok(remember(space, "k", 1, type="session", run_id=run))
    ok(remember(space, "k", 2))
    ok(space.put("/bindings/s", json={"chat_id": "c"}))
    for name in ("a", "user:b"):
        ok(space.put(f"/artifacts/{name}", content=b"content"))
    return run, path


def bound_space(server):
    flow = ok(server.admin.post("/flows", json={"slug": unique()}))["slug"]
    return server.make_space(flow=flow).at(user_id="ada")


def test_an_export_carries_all_of_it_to_another_space(embedded, tmp_path):
    source = bound_space(embedded)
    run, path = filled(source)
    target = embedded.make_space().at(**source.scope)
    embedded.run("memory", "export", "--space", source.slug, "-o", tmp_path / "space.jsonl")
    embedded.run("memory", "import", tmp_path / "space.jsonl", "--space", target.slug)
    assert begin(target, path) == begin(source, path)
    assert [ok(recall(target, "k", **tier))["output"] for tier in ({"type": None, "run_id": run}, {})] == [
        1,
        2,
    ]
    assert ok(target.get("/bindings/s"))["chat_id"] == "c"
    assert ok(target.get("/artifacts")) == ok(source.get("/artifacts"))
    assert target.get("/artifacts/user:b").content == b"content"


def test_erasing_its_user_leaves_none_of_it(server):
    space, before = bound_space(server), files_in(server)
    run, _ = filled(space)
    done = ok(space.unscoped().post("/cleanup", json={"user_id": "ada"}))
    assert [done[kind] for kind in ("artifacts", "runs", "memory", "bindings")] == [2, 1, 1, 1]
    assert space.get(f"/runs/{run}").status_code == 404 and files_in(server) <= before
    space.configure(flow=None, partition_key="tenant_id")  # refused if anything were left


def test_a_run_goes_on_after_its_space_moves_from_redis_to_the_database(production):
    space = production.make_space(store="redis").at(user_id="ada")
    _, path = filled(space)
    begun = begin(space, path)
    space.configure(store="both")
    assert begin(space, path) == begun
