"""What `serve` does before it starts anything."""

import gc
import logging
import resource
import socket
from contextlib import suppress

from django.core.management import CommandError
from django.db import connection
from django.urls import get_resolver

from console.accounts import ensure_admin
from conversations import tokens
from conversations.stores import switch
from ops import rotation, schema

logger = logging.getLogger("memspace.serve")


def free_address(host: str, port: int) -> str:
    """The IP address to bind. Granian sets SO_REUSEPORT, and would silently share a port with another."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0])
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except OSError as error:
        raise CommandError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port or --host."
        ) from None
    return str(address[0])


def database(serves_web: bool) -> str | None:
    """The path of the link that sets up the admin, if one is needed."""
    with schema.set_up_lock():
        schema.migrate()
        switch.new_generation()  # the database may have changed since Redis last heard of it
        for stored in rotation.unreadable():
            logger.error("MEMSPACE_ENCRYPTION_KEY does not open %s. See `memspace doctor`.", stored)
        return ensure_admin() if serves_web else None


def for_forking(serves_web: bool) -> None:
    """Loads once what all children need, and lets go of what they must not share."""
    tokens.encoding()
    if serves_web:
        get_resolver().check()
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**15)), hard))
    gc.freeze()  # or the children's collectors would touch, and so copy, every shared page
