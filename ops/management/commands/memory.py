import os
import sys
from argparse import Namespace
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from ops.terminal import arguments
from ops.terminal.output import safe
from spaces.errors import ApiError
from spaces.responses import DATABASE_DOWN


class Command(BaseCommand):
    help = "List, show, clean up, export and import what spaces hold. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_to(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](Namespace(**options))
            sys.stdout.flush()
        except ApiError as error:
            raise CommandError(safe(error.message)) from None
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            raise CommandError(
                safe(f"{error.filename or 'A file'} cannot be used: {error.strerror}.")
            ) from None
        except (DatabaseError, *DATABASE_DOWN):
            raise CommandError(
                "The database is unreachable, full or not set up. Use the server's MEMSPACE_ variables;"
                " `memspace doctor` says more."
            ) from None
