"""The `memspace` command, which is also `manage.py`."""

import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError, connection

from config.environment import forget_foreign_variables
from config.launcher import options
from spaces.errors import ApiError


def main() -> None:
    forget_foreign_variables()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    os.umask(0o077)
    try:
        _run(sys.argv[1:])
    except (ImproperlyConfigured, CommandError, ApiError) as error:
        sys.exit(f"memspace: {error}")
    except DatabaseError as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(
            f"memspace: The database failed: {str(error).strip()}\n`memspace doctor` says how to mend it."
        )
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: list[str]) -> None:
    if arguments[:1] == ["serve"] or arguments == ["help", "serve"]:
        chosen = options.parse(arguments[1:] if arguments[0] == "serve" else ["--help"])
        options.export(chosen)
        django.setup()
        from config.launcher.serve import serve  # noqa: PLC0415 - it imports models, so Django comes first

        serve(chosen)
        return
    django.setup()
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(_overview())
    elif arguments in (["version"], ["--version"]):
        print(f"Memspace {settings.VERSION}")
    else:
        try:
            execute_from_command_line()
        finally:
            if connection.vendor == "postgresql":
                connection.close_pool()  # type: ignore[attr-defined]


def _overview() -> str:
    ours = {"serve": options.DESCRIPTION} | {
        name: load_command_class(app, name).help.partition("\n")[0]
        for name, app in sorted(get_commands().items())
        if (settings.BASE_DIR / app).is_dir()
    }
    return "\n".join(
        [
            "usage: memspace COMMAND [--help]\n",
            *(f"  {name:16}{description}" for name, description in ours.items()),
            "\nDjango's own commands work too, such as migrate, changepassword and check --deploy.",
        ]
    )
