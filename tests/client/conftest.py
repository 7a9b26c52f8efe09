import asyncio
import inspect
import os

import pytest

from memspace import AsyncMemspace, Memspace
from tests.client.relay import Relay
from tests.client.shop import summarize_orders

os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    NO_GCE_CHECK="true",
)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture
def new_client(production):
    """Makes a space with the given settings, and a client whose default it is."""

    def make(kind=Memspace, **settings):
        return kind(production.url, production.admin_key, space=production.make_space(**settings).slug)

    return make


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def chat(client):
    return client.conversation(flow_id="flow", thread_id="thread")


@pytest.fixture(params=[Memspace, AsyncMemspace])
def kind(request):
    return request.param


@pytest.fixture
def done():
    """The result of a call on either kind of client."""
    with asyncio.Runner() as runner:
        yield lambda result: runner.run(result) if inspect.iscoroutine(result) else result


@pytest.fixture
def relay(production):
    with Relay(production.url) as relay:
        yield relay


@pytest.fixture
def folding(production, new_client, model):
    """Makes a space that folds every second turn. Its summaries name the orders that they cover."""
    provider = model.register(production)
    model.answer = summarize_orders
    return lambda **settings: new_client(window_size=4, trigger=1, provider=provider, **settings)
