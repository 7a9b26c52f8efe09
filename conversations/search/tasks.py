from contextlib import suppress

from celery import shared_task

from conversations.search import background
from spaces import database
from spaces.errors import ApiError
from spaces.models import Space


@shared_task(name="search.index_ahead")
def index_ahead() -> None:
    try:
        for space in Space.objects.all():
            with suppress(ApiError):  # Redis is down, and the other spaces do not need it
                background.index_ahead(space)
    finally:
        database.release()
