import time
from typing import Any

from django.core.management import BaseCommand, CommandError

from console import demo, tasks
from ops import schema
from spaces.errors import ApiError

PATIENCE = 10


class Command(BaseCommand):
    help = "Load a fictional conversation for the worker to fold."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            with schema.set_up_lock():  # it may be the first command ever run
                schema.migrate()
            space = demo.make_space("command:demo")
            tasks.start_demo(space)
            deadline = time.monotonic() + PATIENCE
            while not (played := demo.is_played(space)) and time.monotonic() < deadline:
                time.sleep(0.2)
        except ApiError as error:
            raise CommandError(error.message) from None
        if not played:
            self.stdout.write("No worker has finished the demo yet. It goes on once `memspace serve` runs.")
        self.stdout.write(f"Open Memory in the console and choose “{space.name}” (/spaces/{space.slug}).")
