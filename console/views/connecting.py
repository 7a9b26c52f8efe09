"""Getting an agent connected to a space: a key, and code to paste."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console import browsing, pages, snippets
from console.pages import page
from spaces import services
from spaces.models import AccessKey, Space
from spaces.roles import Role


@page(post=Role.ADMIN)
def connect(request: HttpRequest, slug: str) -> HttpResponse:
    space, secret = browsing.space_named(slug), ""
    if request.method == "POST":
        wanted = ["read", "write", *["proxy"] * ("proxy" in request.POST), *space.required_permissions]
        key = AccessKey(name=f"{space} key"[-120:], permissions=list(dict.fromkeys(wanted)))
        secret = services.create_key(key, pages.actor(request), [space])
    template = "key_made" if pages.is_htmx(request) else "connect"
    context = {"space": space, "everything": "proxy" in request.POST} | offer(request, space, secret)
    return render(request, f"console/space/{template}.html", context)


def offer(request: HttpRequest, space: Space, secret: str = "") -> dict[str, Any]:
    origin = settings.PUBLIC_URL or request.build_absolute_uri("/").removesuffix("/")
    return {"snippets": snippets.for_space(origin, space, secret), "secret": secret}
