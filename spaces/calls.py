"""A request under a space, once its key, permission and parameters have been checked."""

import hashlib
from collections.abc import Collection
from typing import TypeVar
from wsgiref.types import WSGIEnvironment

from spaces import access, payloads, scopes
from spaces.errors import forbidden, invalid
from spaces.receipts import Claim

T = TypeVar("T")
LONGEST_IDEMPOTENCY_KEY = 512


class Options:
    """A query's parameters, read as the types that calls take."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        self.query = scopes.parse_query(environ.get("QUERY_STRING", ""))

    def integer(self, name: str, default: T, least: int = 0, most: int = 2**31 - 1) -> int | T:
        if (text := self.query.get(name)) is None:
            return default
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise invalid(f"{name} must be a whole number from {least} to {most}.", name)
        return int(text)

    def number(self, name: str, default: T, least: float, most: float) -> float | T:
        if (text := self.query.get(name)) is None:
            return default
        try:
            if least <= float(text) <= most:
                return float(text)
        except ValueError:
            pass
        raise invalid(f"{name} must be a number from {least} to {most}.", name)

    def choice(self, name: str, *choices: str) -> str:
        """The first of `choices` is the default."""
        value = self.query.get(name, choices[0])
        if value not in choices:
            raise invalid(f"{name} must be {' or '.join(filter(None, choices))}.", name)
        return value

    def flag(self, name: str) -> bool:
        value = self.query.get(name, "false").lower()
        if value not in ("true", "1", "", "false", "0"):
            raise invalid(f"{name} must be true or false.", name)
        return value in ("true", "1", "")


class SpaceCall(Options):
    def __init__(
        self, environ: WSGIEnvironment, slug: str, permission: str, options: Collection[str] = ()
    ) -> None:
        self.environ = environ
        self.caller = access.authenticate(environ.get("HTTP_AUTHORIZATION", ""))
        self.space = access.open_space(slug)
        access.authorize(self.caller, self.space, permission)
        super().__init__(environ)
        # The scope, partition and user that were given or that the key and the space fix.
        self.values = scopes.narrow(self.space, self.query, self.caller, options)
        self._body: bytes | None = None

    @property
    def partition(self) -> str:
        return scopes.partition_of(self.space, self.values)

    @property
    def user_id(self) -> str:
        return self.values.get("user_id", "")

    def ref(self) -> scopes.Ref:
        return scopes.ref_of(self.space, self.values)

    def filters(self, extra: dict[str, str] | None = None, all_partitions: bool = False) -> dict[str, str]:
        """Any part of a scope, from the query and `extra`, confined to one partition unless an admin asks."""
        values = self.values | scopes.narrow(
            self.space, scopes.normalized((extra or {}).items()), self.caller
        )
        for name, value in self.values.items():
            if values[name] != value:
                raise invalid(f"The query and the body give different values for {name!r}.", name)
        if not (all_partitions or self.flag("all_partitions")):
            scopes.partition_of(self.space, values)
        elif not self.caller.is_admin:
            raise forbidden("Only an admin key may pass all_partitions.", "all_partitions")
        return values

    @property
    def body(self) -> bytes:
        if self._body is None:
            self._body = payloads.read_body(self.environ)
        return self._body

    def json(self, kind: type[T], *, envelope: int = 0) -> T:
        """The body as `kind`. No body reads as `{}`."""
        return payloads.decode(self.body or b"{}", kind, envelope=envelope)

    def claim(self, content: bytes | None = None) -> Claim | None:
        """The call's idempotency key, if it has one. A streamed body passes its hash as `content`."""
        key = self.environ.get("HTTP_IDEMPOTENCY_KEY")
        if key is None:
            return None
        if not 0 < len(key) <= LONGEST_IDEMPOTENCY_KEY:
            raise invalid(
                f"Give a key of 1 to {LONGEST_IDEMPOTENCY_KEY} ASCII characters.", "Idempotency-Key"
            )
        body = hashlib.sha256(self.body if content is None else content).hexdigest()
        parameters = sorted((self.query | self.values).items())
        partition = self.values.get(self.space.partition_key, "")
        return Claim(
            scopes.digest(self.space.uid, partition, key),
            self.space.pk,
            scopes.digest(self.environ["REQUEST_METHOD"], self.environ["PATH_INFO"], parameters, body),
            partition,
            self.user_id,
        )
