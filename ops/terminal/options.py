"""What the options that all subcommands share stand for."""

from argparse import Namespace

from spaces import access, scopes
from spaces.models import Space

ACTOR = "command"


def space_of(options: Namespace) -> Space:
    return access.open_space(options.space)


def scope_of(options: Namespace) -> dict[str, str]:
    return scopes.normalized([*options.scope, *([("user_id", options.user)] if options.user else [])])
