from contextlib import suppress

from celery import shared_task
from kombu.exceptions import OperationalError

from console import demo
from spaces import database
from spaces.errors import ApiError, unavailable
from spaces.models import Space


@shared_task(name="console.play_demo")
def play_demo(space_id: int) -> None:
    try:
        with suppress(Space.DoesNotExist, ApiError):  # it was deleted meanwhile, or is being played twice
            demo.play(Space.objects.get(pk=space_id))
    finally:
        database.release()


def start_demo(space: Space) -> None:
    try:
        play_demo.apply_async((space.pk,), retry=False)
    except OperationalError:
        raise unavailable("The demo needs the worker, and its broker is unreachable. Check Redis.") from None
