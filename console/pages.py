"""What every page shares: who may open it, who may post to it, and how a refusal looks."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from spaces import roles
from spaces.errors import ApiError, forbidden
from spaces.roles import Role

View = Callable[..., HttpResponseBase]
TITLES = {400: "That didn't work", 403: "Not allowed", 404: "Not found", 409: "That didn't work"}


def page(get: Role | None = Role.VIEWER, post: Role | None = None) -> Callable[[View], View]:
    """The least role for each method. None refuses the method."""
    needs = {"GET": get, "HEAD": get, "POST": post}

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _to_sign_in(request)
            role = needs.get(request.method or "")
            if role is None:
                return HttpResponseNotAllowed([method for method, least in needs.items() if least])
            try:
                if not roles.holds(request.user, role):
                    raise forbidden(f"This needs the {role.value} role. An admin can change your role.")
                return view(request, **arguments)
            except ApiError as error:
                return refusal(request, error)

        guarded.needs = needs  # type: ignore[attr-defined]
        return guarded

    return decorate


def refusal(request: HttpRequest, error: ApiError) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(error.message, "text/plain; charset=utf-8", error.status)
    context: dict[str, Any] = {"title": TITLES.get(error.status, "Not available"), "message": error.message}
    context["is_outage"] = error.status == 503
    return render(request, "console/refusal.html", context, status=error.status)


def outcome(request: HttpRequest, message: str, *, ok: bool, **more: Any) -> HttpResponse:
    """The answer to a trial, such as a test of a connection."""
    return render(request, "console/parts/outcome.html", {"message": message, "ok": ok} | more)


def actor(request: HttpRequest) -> str:
    return roles.actor_of(request.user)


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def polled(request: HttpRequest) -> str:
    """The id of the live region that is asking whether it has changed."""
    return request.headers.get("HX-Trigger", "") if "X-Seen" in request.headers else ""


def version_of(*revisions: int) -> str:
    """It also moves on each minute, so that "just now" and "pending" do not outlast the truth."""
    return f"{hash(revisions)}.{int(time.time() // 60)}"


def unchanged(request: HttpRequest, version: object) -> HttpResponse | None:
    return HttpResponse(status=204) if request.headers.get("X-Seen") == str(version) else None


def viewer(request: HttpRequest) -> dict[str, Any]:
    """A context processor."""
    user, theme = getattr(request, "user", None), request.COOKIES.get("memspace_theme")
    context: dict[str, Any] = {"theme": theme if theme in ("light", "dark") else ""}
    if user and user.is_authenticated:
        context["role"] = roles.role_of(user)
        context["is_admin"] = roles.holds(user, Role.ADMIN)
        context["is_operator"] = roles.holds(user, Role.OPERATOR)
    return context


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if is_htmx(request):
        return HttpResponseClientRedirect(reverse("console:sign_in"))
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
