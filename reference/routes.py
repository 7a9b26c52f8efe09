"""Every method of every route that the URLconf gives the API."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.urls import URLPattern, URLResolver, get_resolver

from spaces.views import AdminView, ApiView, SpaceView

BASE = "/api/v1"
SPACE = f"{BASE}/spaces/{{slug}}"
PROBES = ("/healthz", "/readyz", "/metrics")
PLACEHOLDER = re.compile(r"<(?:(\w+):)?(\w+)>")


class Route(NamedTuple):
    method: str
    path: str  # as OpenAPI writes it
    converters: dict[str, str]  # by the name of each part of the path that varies
    view: Any  # None for a plain function
    arguments: dict[str, Any]  # of `as_view`

    @property
    def name(self) -> str:
        return f"{self.method} {self.path.removeprefix(SPACE + '/').removeprefix(BASE)}"

    @property
    def is_under_a_space(self) -> bool:
        return bool(self.view and issubclass(self.view, SpaceView))

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(self.view.takes.get(self.method, ())) if self.is_under_a_space else ()

    @property
    def permission(self) -> str:
        if self.is_under_a_space:
            return str(self.view.permission_for(self.method))
        return "admin" if self.view and issubclass(self.view, AdminView) else ""


def routes() -> Iterator[Route]:
    for pattern, function in _patterns(get_resolver().url_patterns, "/"):
        path = PLACEHOLDER.sub(r"{\2}", pattern)
        converters = {name: converter or "str" for converter, name in PLACEHOLDER.findall(pattern)}
        view = getattr(function, "cls", None)
        if view and issubclass(view, ApiView):
            for method in view.http_method_names:
                if hasattr(view, method):
                    yield Route(method.upper(), path, converters, view, function.initkwargs)
        elif path in PROBES or path.startswith(BASE):
            yield Route("GET", path, converters, None, {})


def _patterns(patterns: Iterable[URLPattern | URLResolver], prefix: str) -> Iterator[tuple[str, Any]]:
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from _patterns(each.url_patterns, f"{prefix}{each.pattern}")
        else:
            yield f"{prefix}{each.pattern}", each.callback
