import pytest
from django.conf import settings

from tests.support.space import unique


@pytest.fixture
def new_space(db):
    """Makes spaces in this process, where no worker or scheduler runs."""
    from spaces import services  # noqa: PLC0415 (this file can load before Django is set up)
    from spaces.models import Space  # noqa: PLC0415

    return lambda **fields: services.save_space(Space(slug=unique("space"), **fields), "test")


@pytest.fixture(params=["postgres", "redis"])
def store(request):
    if request.param == "redis" and not settings.REDIS_URL:
        pytest.skip("the embedded set-up has no Redis")
    return request.param
