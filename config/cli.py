"""The `memspace` command, which is also `manage.py`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line

from config.environment import forget_foreign_variables
from config.launcher import options


def main() -> None:
    forget_foreign_variables()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    os.umask(0o077)
    try:
        if sys.argv[1:2] == ["serve"]:
            _serve(sys.argv[2:])
        else:
            django.setup()
            execute_from_command_line()
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(f"memspace: {error}")


def _serve(arguments: list[str]) -> None:
    chosen = options.parse(arguments)
    options.export(chosen)
    django.setup()
    from config.launcher.serve import serve  # noqa: PLC0415 (it imports models, so Django comes first)

    serve(chosen)
