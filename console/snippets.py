"""Code to paste, with a space's real address and scope."""

import json
import keyword
import shlex
from typing import NamedTuple
from urllib.parse import urlencode

from spaces.models import OPENAI_LOW_COST_MODEL, Space
from summarizer.writers import provider_of

KEY_VARIABLE = "MEMSPACE_API_KEY"
HELLO = {"role": "user", "content": "Hello! My order number is 1138."}


class Snippet(NamedTuple):
    title: str
    code: str


def example_scope(space: Space) -> dict[str, str]:
    names = filter(None, [*space.scope, space.partition_key])
    scope = {name: f"{name.removesuffix('_id')}-1" for name in names}
    if space.flow and "flow_id" in scope:
        scope["flow_id"] = space.flow.slug
    return scope


def for_space(origin: str, space: Space, secret: str = "") -> dict[str, Snippet]:
    """With no `secret`, each reads the key from the environment."""
    base, scope = f"{origin}/api/v1/spaces/{space.slug}", example_scope(space)
    return {
        "write": Snippet("Write a turn", _curl(f"{base}/messages", scope, secret, {"messages": [HELLO]})),
        "read": Snippet("Read the context", _curl(f"{base}/context", scope, secret)),
        "python": Snippet("Python client", _python(origin, space, scope, secret)),
        "proxy": Snippet("OpenAI client, through the proxy", _proxy(base, space, scope, secret)),
    }


def _curl(url: str, scope: dict[str, str], secret: str, body: object = None) -> str:
    lines = [
        f"curl {shlex.quote(f'{url}?{urlencode(scope)}')}",
        _authorization(secret),
    ]
    if body:
        lines += ["-H 'Content-Type: application/json'", f"-d {shlex.quote(json.dumps(body))}"]
    return " \\\n  ".join(lines)


def _authorization(secret: str) -> str:
    if secret:
        return "-H " + shlex.quote(f"Authorization: Bearer {secret}")
    return f'-H "Authorization: Bearer ${KEY_VARIABLE}"'


def _python(origin: str, space: Space, scope: dict[str, str], secret: str) -> str:
    arguments = ", ".join(f"{name}={_literal(value)}" for name, value in scope.items())
    if any(map(keyword.iskeyword, scope)):
        arguments = f"**{_literal(scope)}"
    return (
        f"{_imports(secret)}from memspace import Memspace\n\n"
        f"client = Memspace({_literal(origin)}, key={_key(secret)}, space={_literal(space.slug)})\n"
        f"chat = client.conversation({arguments})\n"
        f"chat.append({_literal(HELLO)})\n"
        "print(chat.context().messages)"
    )


def _proxy(base: str, space: Space, scope: dict[str, str], secret: str) -> str:
    provider = provider_of(space)
    model = space.model or (provider and provider.default_model) or OPENAI_LOW_COST_MODEL
    return (
        f"{_imports(secret)}from openai import OpenAI\n\n"
        "client = OpenAI(\n"
        f"    base_url={_literal(f'{base}/openai')},\n"
        f"    api_key={_key(secret)},\n"
        f"    default_query={_literal(scope)},\n"
        ")\n"
        "reply = client.chat.completions.create(\n"
        f"    model={_literal(model)}, messages=[{_literal(HELLO)}]\n"
        ")\n"
        "print(reply.choices[0].message.content)"
    )


def _imports(secret: str) -> str:
    return "" if secret else "import os\n"


def _key(secret: str) -> str:
    return _literal(secret) if secret else f'os.environ["{KEY_VARIABLE}"]'


def _literal(value: object) -> str:
    """Strings, and dicts of them, read the same in JSON and in Python."""
    return json.dumps(value, ensure_ascii=False)
