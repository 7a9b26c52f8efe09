from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from ops.backup.saving import back_up
from spaces.models import Space


class Command(BaseCommand):
    help = "Write all durable data to one file. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="the file to make, or a folder to put a dated one in")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        if path.is_dir():
            path /= f"memspace-{timezone.now():%Y%m%d-%H%M%S}.zip"
        try:
            contents = back_up(path, "command")
        except OSError as error:
            raise CommandError(f"{path} could not be written: {error.strerror}.") from None
        self.stdout.write(f"Saved {contents.rows:,} rows and {contents.files:,} files to {path}.")
        if not contents.encryption_keys:
            self.stdout.write("MEMSPACE_ENCRYPTION_KEY is not in it. Keep that too: provider keys need it.")
        if slugs := Space.objects.filter(store=Space.Store.REDIS).values_list("slug", flat=True):
            self.stdout.write(f"Conversations that live in Redis alone are not in it: {', '.join(slugs)}.")
        if contents.missing_files:
            raise CommandError(
                f"It lacks {contents.missing_files:,} local artifacts, which are not in this data folder. "
                "Run it where the web servers' MEMSPACE_DATA_DIR is mounted."
            )
