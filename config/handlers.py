"""The API's ways into Django. It has no cookies, so it needs none of the console's middleware."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from conversations import hot
from spaces import database, slots
from spaces.calls import SpaceCall
from spaces.errors import ApiError
from spaces.responses import error_response

SPACES = "/api/v1/spaces/"
HOT: dict[tuple[str, str], tuple[Callable[[SpaceCall], hot.Answer], str, Sequence[str]]] = {
    ("POST", "messages"): (hot.append, "write", ()),
    ("GET", "context"): (hot.context, "read", hot.CONTEXT_OPTIONS),
    ("GET", "conversation"): (hot.load, "read", ()),
}
STATUS = {200: "200 OK", 201: "201 Created"}


class ApiHandler(WSGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        if response.status_code != 413 or not isinstance(response, HttpResponse):
            return response
        response["Content-Length"] = len(response.content)
        body = _lingering(request.META, response.content)
        return StreamingHttpResponse(body, status=413, headers=response.headers)


def _lingering(environ: WSGIEnvironment, refusal: bytes) -> Iterator[bytes]:
    """Answers at once, and then discards some more of the request. Many clients read only when they have
    sent it all, and would otherwise see a broken pipe and never the reason."""
    yield refusal
    database.release()
    with suppress(ApiError, OSError, RuntimeError), slots.held():
        for _ in range(4 * settings.MAX_REQUEST_BYTES // 2**16 + 1):
            if not environ["wsgi.input"].read(2**16):
                break


def serve_hot(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes] | None:
    """The hot calls, without the resolver, the request signals and DRF. None for any other call."""
    slug, _, endpoint = environ["PATH_INFO"].removeprefix(SPACES).partition("/")
    route = HOT.get((environ["REQUEST_METHOD"], endpoint))
    if route is None:
        return None
    view, permission, options = route
    try:
        body, content_type, status = view(SpaceCall(environ, slug, permission, options))
    except Exception as error:
        response = error_response(error)
        response["Content-Length"] = len(response.content)
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return _lingering(environ, response.content) if response.status_code == 413 else [response.content]
    finally:
        database.release()
    headers = [("Content-Type", content_type), ("Content-Length", str(len(body)))]
    start_response(STATUS[status], headers)
    return [body]
