"""Fixtures. Each service starts when a test first needs it, and is shared from then on."""

import os
import shutil
import tempfile
from functools import partial

import django
import pytest
from django.conf import settings

from tests.support import programs
from tests.support.model import ModelServer
from tests.support.processes import free_port
from tests.support.server import ADMIN_KEY, Server
from tests.support.services import Postgres, Redis

# Settings load before any service runs, so the ports are chosen now.
POSTGRES_PORT, REDIS_PORT = free_port(), free_port()
READABLE_LOGS = {"MEMSPACE_LOG_FORMAT": "text"}
DATABASE_FIXTURES = {"db", "transactional_db"}


def pytest_addoption(parser):
    parser.addoption("--sqlite", action="store_true", help="run the in-process database tests, on SQLite")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    folder = tempfile.mkdtemp(prefix="memspace-tests-")
    config.add_cleanup(partial(shutil.rmtree, folder, ignore_errors=True))
    os.environ.update(
        DJANGO_SETTINGS_MODULE="config.settings", MEMSPACE_DATA_DIR=folder, MEMSPACE_ADMIN_KEY=ADMIN_KEY
    )
    if not config.getoption("--sqlite"):
        os.environ["MEMSPACE_DATABASE_URL"] = f"postgres://memspace@127.0.0.1:{POSTGRES_PORT}/memspace"
        os.environ["MEMSPACE_REDIS_URL"] = f"redis://127.0.0.1:{REDIS_PORT}/0"
    else:
        # A file, as in real use: threads cannot share Django's default, a database in memory.
        settings.DATABASES["default"]["TEST"] = {"NAME": f"{folder}/test.sqlite3"}
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]
    django.setup()


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sqlite"):
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames)
        ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(programs.MissingProgram):
        if os.environ.get("CI") != "true":
            report.outcome, report.longrepr = "skipped", ("tests", 0, str(call.excinfo.value))
    elif report.failed:
        for name in ("embedded", "production", "server"):
            if isinstance(server := getattr(item, "funcargs", {}).get(name), Server):
                report.sections.append((f"end of the log of {name}", server.log()[-6000:]))
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres(POSTGRES_PORT) as service:
        yield service


@pytest.fixture(scope="session")
def redis_service():
    with Redis(REDIS_PORT) as service:
        yield service


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if not request.config.getoption("--sqlite"):
        request.getfixturevalue("postgres")
        request.getfixturevalue("redis_service")


@pytest.fixture(scope="session")
def embedded():
    with Server(env=READABLE_LOGS) as server:
        yield server


@pytest.fixture(scope="session")
def production(postgres, redis_service):
    with Server(postgres.new_database(), redis_service.new_database(), env=READABLE_LOGS) as server:
        yield server


@pytest.fixture(params=["embedded", "production"])
def server(request):
    return _shared_server(request, request.param)


@pytest.fixture(params=["embedded", "postgres", "redis", "both"])
def make_space(request):
    """Makes spaces on each store. Narrow it with `parametrize("make_space", [...], indirect=True)`."""
    if request.param == "embedded":
        return _shared_server(request, "embedded").make_space
    return partial(_shared_server(request, "production").make_space, store=request.param)


def _shared_server(request, name):
    # As one of the test's arguments, its log is shown when the test fails.
    request.node.funcargs[name] = request.getfixturevalue(name)
    return request.node.funcargs[name]


@pytest.fixture
def space(make_space):
    return make_space()


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    endpoint = model_server.new_model()
    yield endpoint
    endpoint.release()
