"""The API's ways into Django. It has no cookies, so it needs none of the console's middleware."""

from collections.abc import Callable, Sequence
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler

from conversations import hot
from spaces import database
from spaces.calls import SpaceCall
from spaces.responses import error_response

SPACES = "/api/v1/spaces/"
HOT: dict[tuple[str, str], tuple[Callable[[SpaceCall], hot.Answer], str, Sequence[str]]] = {
    ("POST", "messages"): (hot.append, "write", ()),
    ("GET", "context"): (hot.context, "read", hot.CONTEXT_OPTIONS),
}
STATUS = {200: "200 OK", 201: "201 Created"}


class ApiHandler(WSGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


def serve_hot(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes] | None:
    """Append and context, without the resolver, the request signals and DRF. None for any other call."""
    slug, _, endpoint = environ["PATH_INFO"].removeprefix(SPACES).partition("/")
    route = HOT.get((environ["REQUEST_METHOD"], endpoint))
    if route is None:
        return None
    view, permission, options = route
    try:
        body, content_type, status = view(SpaceCall(environ, slug, permission, options))
    except Exception as error:
        response = error_response(error)
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return [response.content]
    finally:
        database.release()
    headers = [("Content-Type", content_type), ("Content-Length", str(len(body)))]
    start_response(STATUS[status], headers)
    return [body]
