from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest

from spaces import roles
from spaces.roles import Role

LARGEST_FORM = 2**20
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def guard_pages(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """A strict content security policy, and no copy of anyone's conversations in a cache."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponseBadRequest("The address holds a NUL character. Remove it.", "text/plain")
        if _declared_size(request) > (most := _most_bytes(request)):
            message = (
                f"The request is larger than {most} bytes. Import large files with `memspace memory import`."
            )
            return HttpResponse(message, "text/plain", 413)
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def _declared_size(request: HttpRequest) -> int:
    text = request.headers.get("Content-Length", "")
    return int(text[:20]) if text.isascii() and text.isdecimal() else 0


def _most_bytes(request: HttpRequest) -> int:
    """Django spools an upload to disk before any view can ask who sent it."""
    if request.method == "POST" and roles.holds(request.user, Role.OPERATOR):
        return settings.MAX_ARTIFACT_BYTES
    return LARGEST_FORM
