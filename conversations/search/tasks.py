import time
from contextlib import suppress

from celery import shared_task

from conversations.search import background
from conversations.stores import spaces_written_since
from spaces import database
from spaces.errors import ApiError


@shared_task(name="search.index_ahead")
def index_ahead() -> None:
    try:
        for space in spaces_written_since(time.time() - background.IDLE_UNTIL):
            with suppress(ApiError):  # Redis is down, and the other spaces do not need it
                background.index_ahead(space)
    finally:
        database.release()
