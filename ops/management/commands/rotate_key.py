from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from ops import exclusive, rotation


class Command(BaseCommand):
    help = "Encrypt the stored secrets under a new key."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        generated = settings.ENCRYPTION_KEY_IS_GENERATED
        # A running server would not know a key that is made here.
        with exclusive.no_server_running() if generated else nullcontext():
            if unreadable := rotation.unreadable():
                raise CommandError(
                    f"No key opens {', '.join(map(str, unreadable))}. Nothing was changed. "
                    "Set MEMSPACE_ENCRYPTION_KEY to NEW,OLD, or enter that secret again."
                )
            rotation.rotate("command")
        if generated:
            self.stdout.write(f"The secrets are under a new key, in {settings.DATA_DIR / 'encryption-key'}.")
        else:
            self.stdout.write("The secrets are under the first MEMSPACE_ENCRYPTION_KEY. The others can go.")
