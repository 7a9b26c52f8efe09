import pytest


@pytest.fixture
def proxied(server, model):
    """A space whose provider is the stand-in model, which numbers its replies."""
    model.answer = lambda request: f"Reply {len(model.requests)}"
    return server.make_space(provider=model.register(server))
