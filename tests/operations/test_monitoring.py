import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import turns, user
from tests.support.waiting import eventually

PUBLIC = {"Host": "memory.example.com", "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def site():
    """Production as it is deployed: behind a TLS proxy, with the worker in a folder of its own."""
    env = {"MEMSPACE_PUBLIC_URL": "https://memory.example.com", "MEMSPACE_LOG_REQUESTS": "true"}
    with Postgres() as postgres, Redis() as redis:
        urls = postgres.new_database(), redis.url()
        with (
            Server(*urls, only=["web"], env=env) as web,
            Server(*urls, only=["worker", "scheduler"]) as web.worker,
        ):
            web.postgres, web.redis = postgres, redis
            yield web


def metric(server, name, **labels):
    response = server.admin.get(f"{server.url}/metrics")
    assert response.status_code == 200
    samples = [
        sample for family in text_string_to_metric_families(response.text) for sample in family.samples
    ]
    return sum(
        s.value for s in samples if s.name == f"memspace_{name}" and labels.items() <= s.labels.items()
    )


def test_probes_need_no_key_and_answer_under_any_host_name(server):
    for path in ("/healthz", "/readyz"):
        response = server.client().get(server.url + path, headers={"Host": "pod-7"})
        assert (response.status_code, response.json()["status"]) == (200, "ok")


def test_metrics_need_a_key_with_that_permission(embedded):
    keys = [
        None,
        embedded.make_key(spaces=[embedded.make_space().slug]),
        embedded.make_key(permissions=["metrics"]),
    ]
    assert [embedded.client(key).get(f"{embedded.url}/metrics").status_code for key in keys] == [
        401,
        403,
        200,
    ]


def test_an_answer_carries_the_callers_request_id_or_a_new_one(embedded):
    def id_for(given):
        return embedded.admin.get("/flows", headers={"X-Request-Id": given}).headers["X-Request-Id"]

    assert id_for("trace-1") == "trace-1"
    assert len({id_for('a "b"'), id_for('a "b"'), 'a "b"'}) == 3


def test_metrics_add_up_over_web_processes_and_a_worker_elsewhere(site, model):
    space = site.make_space(window_size=4, provider=model.register(site))
    model.answer = 500
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: space.at(thread_id=str(number)).append(user("Hello")), range(39)))
    space.append(*turns(4))
    eventually(lambda: metric(site, "fold_backlog") == 1 and metric(site, "fold_backlog_age_seconds") > 0)
    eventually(lambda: model.requests)
    model.answer = "They asked about parcels."
    eventually(lambda: metric(site, "folds_total") == 1)
    eventually(lambda: metric(site, "requests_total", call="messages", method="POST", status="201") == 40)
    assert metric(site, "request_duration_seconds_count", call="messages") == 40
    assert metric(site, "fold_failures_total") >= 1
    assert metric(site, "model_tokens_total", direction="out") == 20
    assert metric(site, "fold_backlog") == 0
    assert metric(site, "last_sweep_age_seconds") < 120


def test_logs_are_json_with_request_ids_and_nothing_private(site):
    space = site.make_space().at(thread_id="private-thread")
    space.post("/messages", json={"messages": [user("private words")]}, headers={"X-Request-Id": "r-1"})
    space.get("/private-path")
    site.admin.post(f"{site.url}/private-page", headers=PUBLIC)
    lines = [json.loads(line) for line in site.log().splitlines() if line.startswith("{")]
    [logged] = [line for line in lines if line.get("request_id") == "r-1"]
    assert (logged["call"], logged["status"]) == ("messages", 201)
    assert "private" not in site.log() + site.worker.log() and site.admin_key not in site.log()


def test_behind_a_tls_proxy_the_deployment_check_is_clean_and_browsers_stay_on_https(site):
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
    plain = site.client().get(f"{site.url}/", headers={"Host": "memory.example.com"})
    assert plain.headers["Location"] == "https://memory.example.com/"
    assert "max-age" in site.client().get(f"{site.url}/", headers=PUBLIC).headers["Strict-Transport-Security"]
    assert site.client().get(f"{site.url}/", headers=PUBLIC | {"Host": "other.example"}).status_code == 400


def test_doctor_passes_a_sound_installation(site, model):
    slug = model.register(site)
    report = site.run("doctor").stdout
    assert all(f"ok      {part}" in report for part in ("database", "redis", "workers", f"provider {slug}"))


def test_doctor_names_a_failing_provider_and_the_wrong_encryption_key(site, model):
    model.register(site)  # its key is what the wrong encryption key cannot open
    model.answer = 401
    slug = model.register(site, api_key="")
    done = site.run("doctor", env={"MEMSPACE_ENCRYPTION_KEY": "another"}, check=False)
    assert done.returncode == 1
    assert f"failed  provider {slug}: The provider answered 401" in done.stdout
    assert "failed  secrets: The encryption key does not open the api_key of the provider" in done.stdout


def test_readiness_and_doctor_tell_what_is_down(site):
    def readiness():
        response = site.client().get(f"{site.url}/readyz")
        return response.status_code, response.json()["status"]

    site.worker.kill()
    site.redis.stop()
    assert readiness() == (200, "degraded")
    assert metric(site, "redis_up") == 0
    site.postgres.stop()
    assert readiness() == (503, "unavailable")
    assert site.client().get(f"{site.url}/healthz").status_code == 200
    report = site.run("doctor", check=False).stdout
    assert "Start PostgreSQL, or correct MEMSPACE_DATABASE_URL" in report and "Start Redis" in report
    site.postgres.start()
    site.redis.start()
    eventually(lambda: readiness() == (200, "ok"))
