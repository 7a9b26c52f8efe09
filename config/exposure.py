"""Who can reach this server, and by what name."""

import ipaddress
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]


def public_origin(url: str) -> str:
    """`url` as a browser writes it in an Origin header."""
    if not url:
        return ""
    try:
        parts = urlsplit(url.strip().lower())
        is_origin = parts.hostname and parts.port != 0 and not (parts.path.strip("/") or parts.username)
    except ValueError:
        is_origin = False
    if not is_origin or parts.scheme not in ("http", "https"):
        raise ImproperlyConfigured(
            "MEMSPACE_PUBLIC_URL must be a scheme and a host with no path, such as https://memory.example.com."
        )
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


def allowed_hosts(named: list[str], origin: str, listening_on: str) -> list[str]:
    hosts = [host.strip() for host in named]
    if name := urlsplit(origin).hostname:
        hosts.append(f"[{name}]" if ":" in name else name)
    # On loopback, a fixed list keeps other sites' pages out (DNS rebinding). On a network, the operator
    # asked to be reached, by a name that we cannot know.
    if not hosts and not _is_loopback(listening_on):
        return ["*"]
    return [*hosts, *LOOPBACK_NAMES, listening_on]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
