import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ops.terminal import cleaning, looking, moving
from spaces.models import DAY, Space

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


def add_to(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[Any], None], summary: str, *, space: bool = False
    ) -> ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        own.set_defaults(run=run)
        own.add_argument("--space", type=text, required=space, metavar="SLUG")
        own.add_argument(
            "--scope", type=pair, action="append", default=[], metavar="NAME=VALUE", help="may be repeated"
        )
        own.add_argument("--user", type=text, metavar="USER_ID")
        return own

    listing = command("list", looking.list_, "List the spaces, or one space's conversations, newest first.")
    listing.add_argument("--limit", type=count, default=50, help="0 lists them all (default: 50)")
    listing.add_argument("--json", action="store_true", help="one JSON object a line")

    show = command("show", looking.show, "Print one conversation.", space=True)
    show.add_argument("--last", type=count, default=0, metavar="N", help="only the newest N messages")
    show.add_argument("--context", action="store_true", help="what the agent is given, in place of the log")
    show.add_argument("--json", action="store_true", help="one JSON object a line")

    clean = command(
        "clean", cleaning.clean, "Remove part of a space. With --user alone, erase a user everywhere."
    )
    clean.add_argument("--partition", type=text, help="where to erase the user")
    _add_job_options(clean)
    _add_job_options(command("rebuild", cleaning.rebuild, "Have summaries made again.", space=True))

    summary = "Rewrite the SQLite file, so that it shrinks and keeps no byte of what was deleted."
    commands.add_parser("compact", help=summary, description=summary).set_defaults(run=cleaning.compact)

    export = command("export", moving.export, "Write a space, or part of one, as JSON Lines.", space=True)
    export.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file (default: standard output)"
    )
    _add_import_options(command("import", moving.import_, "Read an export, or a chat log in JSON Lines."))


def _add_job_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--idle-for", type=seconds, metavar="TIME", help="since the last write: 90s, 12h, 30d"
    )
    parser.add_argument("--all", action="store_true", help="the whole space, where nothing narrows it")
    parser.add_argument("--all-partitions", action="store_true")
    parser.add_argument("--dry-run", action="store_true", help="only count")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")


def _add_import_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="- reads standard input")
    parser.add_argument(
        "--store", choices=Space.Store.values, default="", help="of a space that an export makes"
    )
    parser.add_argument(
        "--generate-ids", action="store_true", help="name lines with no id after their content"
    )
    parser.add_argument(
        "--skip-existing", action="store_true", help="pass over scopes that hold something else"
    )
    parser.add_argument("--renew", action="store_true", help="start idle times now")
    parser.add_argument("--dry-run", action="store_true", help="only check and count")


def text(given: str) -> str:
    if not given:
        raise ArgumentTypeError("it is empty")
    if re.search("[\ud800-\udfff]", given):
        raise ArgumentTypeError("it is not UTF-8 text")
    return given


def pair(given: str) -> tuple[str, str]:
    name, equals, value = text(given).partition("=")
    if not equals:
        raise ArgumentTypeError("write it as NAME=VALUE, such as flow_id=support")
    return name, value


def count(given: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", given):
        raise ArgumentTypeError("give a whole number")
    return int(given)


def seconds(given: str) -> float:
    if not (found := re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]+)?)([smhdw]?)", given)):
        raise ArgumentTypeError("give seconds, or a number with s, m, h, d or w")
    return float(found[1]) * UNITS[found[2]]
