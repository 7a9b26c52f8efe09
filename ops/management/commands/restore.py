from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from ops.backup.restoring import restore


class Command(BaseCommand):
    help = "Load a backup into SQLite or PostgreSQL, whichever it came from. Stop the server first."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file made by `memspace backup`")
        parser.add_argument(
            "--replace", action="store_true", help="overwrite all that this installation holds"
        )

    def handle(self, *args: Any, path: Path, replace: bool, **options: Any) -> None:
        try:
            contents, unreadable = restore(path, "command", replace=replace)
        except OSError as error:
            raise CommandError(f"{error.filename or path}: {error.strerror}.") from None
        when = contents.created_at[:19].replace("T", " ")
        self.stdout.write(f"Restored {contents.rows:,} rows and {contents.files:,} files, as of {when} UTC.")
        for stored in unreadable:
            self.stderr.write(
                f"No key opens {stored}. Set the old MEMSPACE_ENCRYPTION_KEY, or enter it again."
            )
