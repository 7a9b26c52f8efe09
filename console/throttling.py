"""Whom django-axes counts failed sign-ins against: a username together with where the attempt came from."""

import ipaddress
import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse

COOKIE = "memspace_browser"
COOKIE_SECONDS = 365 * 24 * 60 * 60


def origin_of(request: HttpRequest) -> str | None:
    """A browser that has signed in under this name counts alone, even at an attacker's address."""
    if known := request.get_signed_cookie(COOKIE, "", salt=request.POST.get("username", "").strip()):
        return known
    address = request.META.get("REMOTE_ADDR", "")
    if settings.SECURE_PROXY_SSL_HEADER:
        # Our own proxy wrote the last entry. The caller may have written the others.
        address = request.headers.get("X-Forwarded-For", address).rpartition(",")[2].strip()
    try:
        found = ipaddress.ip_address(address)
    except ValueError:
        return None
    if isinstance(found, ipaddress.IPv6Address):  # one subscriber holds a whole /64
        return str(found.ipv4_mapped or ipaddress.IPv6Address(int(found) >> 64 << 64))
    return str(found)


def remember_browser(response: HttpResponse, username: str) -> None:
    # axes counts by address, so the browser is given one from the private range fd00::/8.
    name = str(ipaddress.IPv6Address(b"\xfd" + secrets.token_bytes(15)))
    response.set_signed_cookie(
        COOKIE,
        name,
        salt=username,
        max_age=COOKIE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
