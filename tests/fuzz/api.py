"""Sends requests that schemathesis generates from the OpenAPI schema to throwaway servers of both set-ups.

Run it as `python -m tests.fuzz.api --requests 50000`. It fails on a 5xx, a hang, an answer that breaks the
schema, or an error in a server's log.
"""

import argparse
import copy
import random
import re
import sys
from collections import Counter
from contextlib import ExitStack
from itertools import count

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.fuzz import strategies
from tests.reference.tour import Tour
from tests.support.model import ModelServer
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import ok, unique

CHECKS = [checks.status_code_conformance, checks.response_schema_conformance]
WITH_MESSAGES = ("messages", "commit", "completions")
SCOPE = ("flow_id", "thread_id", "tenant_id")
PATIENCE = 90  # seconds; a call may wait for 60


def concrete(document):
    """The schema with the scope's parameters named, as one space would have them."""
    named = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in SCOPE]
    for item in document["paths"].values():
        for operation in item.values():
            others = [each for each in operation["parameters"] if each["name"] != "scope"]
            operation["parameters"] = others + named * (len(others) < len(operation["parameters"]))
    return document


def harmless(body, base_url):
    """No generated address or cloud account may ever be contacted."""
    if isinstance(body, bytes | str):
        return {}
    if not isinstance(body, dict):
        return body
    body = {name: value for name, value in body.items() if name != "gcs_service_account"}
    body |= {"base_url": base_url} if isinstance(body.get("base_url"), str) else {}
    return body | ({"artifact_store": "memory"} if "gcs" in str(body.get("artifact_store")) else {})


class Fuzzer:
    """Generating a request costs more than answering it, so each one goes to every target."""

    def __init__(self, *targets):
        self.targets, valid, broken = targets, *schemathesis.GenerationMode
        schema = schemathesis.openapi.from_dict(concrete(ok(targets[0].server.admin.get("/openapi.json"))))
        self.operations = [found.ok() for found in schema.get_all_operations()]
        self.cases = {
            each.label: each.as_strategy(valid) | each.as_strategy(broken) for each in self.operations
        }

    def round(self, number, examples):
        for operation in self.operations:
            for index, target in enumerate(self.targets):
                target.prepare(operation, random.Random(f"{number} {index} {operation.label}"))
            self._try(operation, number, examples)
        for target in self.targets:
            target.check_log()

    def _try(self, operation, number, examples):
        posts_messages = operation.label.startswith("POST") and operation.path.endswith(WITH_MESSAGES)

        @seed(number)
        @settings(
            max_examples=examples,
            phases=[Phase.generate],
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(self.cases[operation.label], strategies.messages if posts_messages else st.none())
        def send(case, messages):
            parts = case.path_parameters, case.query, case.body
            for target in self.targets:
                case.path_parameters, case.query, case.body = map(copy.copy, parts)
                target.try_out(case, messages)

        send()


class Target:
    def __init__(self, server, model):
        self.server, self.model, self.provider = server, model, model.register(server)
        self.document = ok(server.admin.get("/openapi.json"))
        self.session = requests.Session()
        self.session.trust_env = False
        self.statuses, self.succeeded, self.failures = Counter(), set(), {}

    def prepare(self, operation, dice):
        """Each operation is tried on a space that holds a little of everything."""
        self.random = dice
        self.tour = self._stocked()
        self.ids = self.tour.ids | self._own_ids(operation, self.tour)
        self.model.requests.clear()

    def try_out(self, case, messages):
        self._admit(case, self.tour, self.ids, messages)
        self._send(case)

    def check_log(self):
        if found := re.search("ERROR|Traceback", log := self.server.log()):
            self.failures["the server's log"] = log[found.start() :][:6000]

    def _stocked(self):
        choose = self.random.choice
        space = self.server.make_space(
            store=choose(["both", "postgres", "redis"]) if self.server.redis_url else "both",
            window_size=choose([2, 20]),
            provider=self.provider,
        )
        tour = Tour(space, self.document)
        tour.stock()
        return tour

    def _own_ids(self, operation, tour):
        """What an administration call or a job's address needs to find something."""
        if found := re.fullmatch(r"/api/v1/(provider|flow|agent|key)s/\{\w+\}", operation.path):
            fields = {"spaces": [tour.space.slug]} if found[1] == "key" else {"slug": unique()}
            fields |= {"base_url": self.model.base_url} if found[1] == "provider" else {}
            return tour.call(f"create{found[1].title()}", fields)
        if operation.path.endswith("rebuild/{job_id}"):
            return {"job_id": tour.call("rebuild")["id"]}
        if operation.path.endswith("erasures/{job_id}"):
            return {"job_id": tour.call("eraseUser", {"user_id": "nobody", "all_partitions": True})["id"]}
        return {}

    def _admit(self, case, tour, ids, messages):
        """Most requests get a real address, so that the rest of them reaches the code behind it."""
        chance = self.random.random
        for name in case.path_parameters:
            if chance() < (0.97 if name == "slug" else 0.7):
                case.path_parameters[name] = ids[name]
        if case.path.startswith("/api/v1/spaces/{slug}/") and chance() < 0.9:
            case.query = {
                name: value for name, value in case.query.items() if name not in SCOPE
            } | tour.space.scope
            case.query |= {"thread_id": unique()} if chance() < 0.2 else {}
        if case.path.endswith("/memory") and case.method != "PUT" and chance() < 0.6:
            case.query["type"] = "long_term"
        known = {"run_id": ids["run_id"], "memory_id": "profile", "key": "plan", "messages": messages}
        known |= {"spaces": [tour.space.slug], "provider": self.provider, "scope": {"thread_id": unique()}}
        for part in (case.query, case.body):
            for name in known.keys() & part.keys() if isinstance(part, dict) else ():
                if chance() < 0.6 and not (name == "scope" and "{slug}/" not in case.path):
                    part[name] = known[name]
        if re.match(r"/api/v1/(providers|spaces)(/\{slug\})?$", case.path):
            case.body = harmless(case.body, self.model.base_url)

    def _send(self, case):
        try:
            request = case.as_transport_kwargs(self.server.url)
            prepared = self.session.prepare_request(requests.Request(**request))
        except (ValueError, TypeError, requests.RequestException):
            return  # HTTP cannot carry it
        if not prepared.url.startswith(f"{self.server.url}/"):
            return
        if self.random.random() < 0.98:
            prepared.headers["Authorization"] = f"Bearer {self.server.admin_key}"
        try:
            response = self.session.send(prepared, timeout=PATIENCE, allow_redirects=False)
        except (UnicodeError, requests.exceptions.InvalidHeader):
            return
        except requests.RequestException as error:
            return self._fail(case, prepared, repr(error))
        self._judge(case, prepared, response)

    def _judge(self, case, prepared, response):
        self.statuses[response.status_code] += 1
        if response.ok:
            self.succeeded.add(case.operation.label)
        if response.status_code >= 500:
            return self._fail(case, prepared, f"{response.status_code} {response.text}")
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            self._fail(case, prepared, f"{response.status_code} {group.exceptions[0]}")

    def _fail(self, case, prepared, problem):
        request = f"{prepared.url:.600}\n{prepared.headers}\n{prepared.body!r:.1500}"
        self.failures.setdefault(f"{case.operation.label}: {problem[:40]}", f"{problem:.600}\n{request}")


def run_round(number, examples):
    """On new servers: an erasure visits every space, so the spaces of earlier rounds would slow it."""
    env = {"MEMSPACE_LOG_ERROR_TEXT": "true", "MEMSPACE_LOG_FORMAT": "text"}
    with ExitStack() as stack:
        models, postgres, redis = map(stack.enter_context, (ModelServer(), Postgres(), Redis()))
        servers = [Server(env=env), Server(postgres.new_database(), redis.new_database(), env=env)]
        fuzzer = Fuzzer(*(Target(stack.enter_context(server), models.new_model()) for server in servers))
        fuzzer.round(number, examples)
    return fuzzer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    statuses, failed, succeeded = Counter(), set(), set()
    for number in count(arguments.seed):
        fuzzer = run_round(number, min(max(arguments.requests // 140, 2), 60))
        for target in fuzzer.targets:
            for name in target.failures.keys() - failed:
                print(f"FAILED {name}\n{target.failures[name]}\n")
            failed |= target.failures.keys()
            succeeded |= target.succeeded
            statuses += target.statuses
        print(f"{statuses.total():,} requests, by status: {dict(sorted(statuses.items()))}", flush=True)
        if statuses.total() >= arguments.requests:
            break
    print(f"Operations that never succeeded: {sorted(fuzzer.cases.keys() - succeeded) or 'none'}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
