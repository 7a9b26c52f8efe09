import psycopg
from psycopg import sql

from tests.sessions.calls import begin, commit, refusal, session_path, start_run
from tests.support.space import ok, turns, unique, user
from tests.support.waiting import eventually


def held(space, path):
    begun = begin(space, path)
    return begun["context"]["messages"], begun["provider_conversation_id"]


def test_steps_that_pick_one_session_share_it(space, at_once):
    run = start_run(space)
    (path,) = set(at_once(5, lambda n: session_path(space, run, persistent=True)))
    assert held(space, path) == ([], None)
    commit(space, path, *turns(1), provider_conversation_id="theirs-1")
    at_once(5, lambda n: commit(space, path, *turns(1, n + 2)))
    messages, provider_id = held(space, session_path(space, run))
    assert sorted(messages, key=str) == sorted(turns(6), key=str) and provider_id == "theirs-1"


def test_a_session_that_is_not_persistent_always_begins_empty(space):
    run = start_run(space)
    path = session_path(space, run, persistent=False)
    begin(space, path, provider="a")
    commit(space, path, user("Hello"), provider_conversation_id="theirs")
    begin(space, path, provider="b")
    assert held(space, path) == ([], None)
    picked = space.post(f"/runs/{run}/sessions", json={"name": "main", "persistent": True})
    assert refusal(picked) == (409, "persistent")


def test_a_session_is_confined_to_its_run_and_its_invocation(space):
    run, other = start_run(space), start_run(space)
    local = session_path(space, run, invocation="call-1")
    commit(space, local, user("Hello"))
    assert session_path(space, run, invocation="call-1") == local
    for path in (
        session_path(space, run),
        session_path(space, run, invocation=2),
        session_path(space, other),
    ):
        assert held(space, path) == ([], None)
    for step in ("begin", "commit"):
        assert space.post(f"{local.replace(run, other)}/{step}").status_code == 404


def test_no_ordinary_scope_reaches_a_session(make_space):
    space = make_space(scope=["run_id", "session_id"]).unscoped()
    run = start_run(space)
    path = session_path(space, run)
    commit(space, path, user("Hello"))
    session = path.rpartition("/")[2]
    assert space.at(run_id=run, session_id=session).messages() == []
    assert space.get("/messages", params={"@run": run, "@session": session}).status_code == 400


def test_an_established_session_keeps_its_provider_and_access_mode(space, at_once):
    path = session_path(space, start_run(space))
    attempts = at_once(
        4, lambda n: space.post(f"{path}/begin", json={"provider": f"p{n}", "access_mode": "r"})
    )
    statuses = [attempt.status_code for attempt in attempts]
    assert sorted(statuses) == [200, 409, 409, 409]
    provider = f"p{statuses.index(200)}"
    begin(space, path, provider=provider, access_mode="r")
    assert refusal(space.post(f"{path}/begin", json={"access_mode": "w"})) == (409, "access_mode")


def test_a_long_session_folds(make_space):
    space = make_space(window_size=4)
    path = session_path(space, start_run(space))
    commit(space, path, *turns(8))
    assert eventually(lambda: begin(space, path)["context"]["summary"])["from_seq"] == 1


def test_a_branch_has_the_last_commit_and_not_the_providers_conversation(space):
    run = start_run(space, userId=7)
    path = session_path(space, run)
    begin(space, path, provider="a")
    commit(space, path, *turns(1), provider_conversation_id="theirs-1")
    forked = ok(space.post(f"/runs/{run}/fork"))["id"]
    branch = session_path(space, forked)
    assert held(space, branch) == (turns(1), None)
    assert space.post(f"{branch}/begin", json={"provider": "b"}).status_code == 409
    assert space.post(f"{path.replace(run, forked)}/begin").status_code == 404
    commit(space, branch, *turns(1, 2), provider_conversation_id="theirs-2")
    assert held(space, path) == (turns(1), "theirs-1")
    assert held(space, branch) == (turns(2), "theirs-2")
    restarted = ok(space.post(f"/runs/{forked}/restart"))["id"]
    assert held(space, session_path(space, restarted)) == (turns(2), None)
    assert refusal(space.post(f"{branch}/begin")) == (409, "run_id")
    assert ok(space.get(f"/runs/{restarted}"))["context"] == {"userId": 7}


def test_each_commit_that_beats_a_restart_is_in_the_new_run(space, at_once):
    run = start_run(space)
    path = session_path(space, run)

    def step(n):
        if n == 4:
            return space.post(f"/runs/{run}/restart")
        return space.post(f"{path}/commit", json={"messages": [user(str(n))]})

    answers = at_once(9, step)
    assert {answer.status_code for answer in answers} <= {200, 201, 409}
    messages, _ = held(space, session_path(space, ok(answers[4])["id"]))
    assert {int(m["content"]) for m in messages} == {n for n, a in enumerate(answers) if a.status_code == 200}


def test_a_finished_run_takes_no_more_but_a_durable_one_can_restart(space):
    run = start_run(space)
    path = session_path(space, run)
    commit(space, path, user("Hello"))
    assert [ok(space.post(f"/runs/{run}/finish"))["status"] for _ in range(2)] == ["finished"] * 2
    assert space.post(f"{path}/commit", json={"messages": [user("Late")]}).status_code == 409
    assert space.post(f"/runs/{run}/sessions", json={"name": "late"}).status_code == 409
    restarted = space.post(f"/runs/{run}/restart")
    if space.store == "redis":
        assert restarted.status_code == 409
        assert ok(space.unscoped().get("/conversations"))["data"] == []
    else:
        assert held(space, session_path(space, ok(restarted)["id"])) == ([user("Hello")], None)


def test_every_write_can_be_repeated(space):
    def twice(path, **body):
        headers = {"Idempotency-Key": unique()}
        first, second = (ok(space.post(path, json=body, headers=headers)) for _ in range(2))
        assert first == second
        return first

    run = twice("/runs")["id"]
    path = f"/runs/{run}/sessions/" + twice(f"/runs/{run}/sessions", name="main")["id"]
    twice(f"{path}/commit", messages=[user("Hello")])
    assert twice(f"{path}/begin")["context"]["messages"] == [user("Hello")]
    for step in ("fork", "restart", "finish"):
        twice(f"/runs/{run}/{step}")


def test_another_user_and_a_key_that_cannot_read_are_refused(server):
    space = server.make_space()
    run = start_run(space.at(user_id="ada"))
    path, bob = session_path(space, run), space.at(user_id="bob")
    forked = ok(space.post(f"/runs/{run}/fork"))["id"]
    for target in (f"{path}/begin", f"{path}/commit", f"/runs/{run}/fork", f"/runs/{forked}/finish"):
        assert bob.post(target).status_code == 403
    writer = space.with_key(server.make_key(spaces=[space.slug], permissions=["write"]))
    assert writer.post(f"{path}/begin").status_code == 403


def test_a_session_in_a_redis_space_leaves_no_text_in_the_database(production):
    space, secret = production.make_space(store="redis"), unique("secret")
    run = start_run(space)
    path = session_path(space, run)
    body = {"messages": [user(secret)], "provider_conversation_id": secret}
    ok(space.post(f"{path}/commit", json=body, headers={"Idempotency-Key": "1"}))
    assert secret in space.post(f"{path}/begin", headers={"Idempotency-Key": "2"}).text
    ok(space.post(f"/runs/{run}/fork", headers={"Idempotency-Key": "3"}))
    with psycopg.connect(production.database_url) as database:
        for (table,) in database.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        ).fetchall():
            query = sql.SQL("SELECT FROM {} AS t WHERE strpos(t::text, %s) > 0").format(sql.Identifier(table))
            assert not database.execute(query, [secret]).fetchall(), table


def test_a_new_partition_key_is_refused_while_it_would_strand_a_run(embedded):
    space = embedded.make_space()
    start_run(space)
    assert refusal(embedded.admin.patch(space.url, json={"partition_key": "a"})) == (409, "partition_key")
