"""How an adapter finds its conversation."""

from collections.abc import Callable, Mapping
from typing import Any

from memspace._wire.handle import Mode, ScopeValue
from memspace.client import AsyncMemspace
from memspace.conversation import Conversation
from memspace.errors import ConfigurationError
from memspace.space import Space

# A function is given the framework's context for the run, so that one agent can serve many users.
ScopeSource = ScopeValue | Callable[[Any], ScopeValue]


def open_space(mode: type[Mode], space: str | Space[Any] | None) -> Space[Mode]:
    """`space` is a slug, or a space or client of either kind. What it leaves out comes from MEMSPACE_*."""
    if not isinstance(space, Space):
        space = AsyncMemspace(space=space)
    return Space(mode(space._transport.settings), space._path, space._params)


def conversation_in(
    space: Space[Mode], scope: Mapping[str, ScopeSource], id_param: str, thread: Any, context: Any = None
) -> Conversation[Mode]:
    """The framework's own id for the conversation fills `id_param`, unless `scope` already does."""
    values = {name: value(context) if callable(value) else value for name, value in scope.items()}
    if values.setdefault(id_param, thread) is None:
        raise ConfigurationError(f"This run has no {id_param}, so it has no conversation to remember.")
    return space.conversation(**values)
