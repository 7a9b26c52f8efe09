"""One conversation in one space, over HTTP."""

import secrets
from dataclasses import dataclass, replace
from functools import partialmethod


def unique(prefix="t"):
    return f"{prefix}-{secrets.token_hex(5)}"


def ok(response):
    """The JSON of an answer that must be a success."""
    request = response.request
    assert response.is_success, (
        f"{request.method} {request.url}: {response.status_code} {response.text[:2000]}"
    )
    return response.json() if response.content else None


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def turns(count, start=1):
    """That many questions, each with its answer."""
    numbers = range(start, start + count)
    return [m for n in numbers for m in (user(f"Where is parcel {n}?"), assistant(f"It is at depot {n}."))]


@dataclass(frozen=True)
class Space:
    server: object
    slug: str
    store: str
    scope: dict  # sent in the query of every call
    key: str

    @classmethod
    def create(cls, server, **settings):
        made = ok(server.admin.post("/spaces", json={"slug": unique("space")} | settings))
        names = [*made["scope"], *filter(None, [made.get("partition_key")])]
        scope = {name: f"{name.removesuffix('_id')}-1" for name in names}
        if made.get("flow") and "flow_id" in scope:
            scope["flow_id"] = made["flow"]
        return cls(server, made["slug"], made["store"], scope, server.admin_key)

    @property
    def url(self):
        return f"{self.server.url}/api/v1/spaces/{self.slug}"

    def at(self, **scope):
        """The same space with these parameters changed. None leaves one out."""
        return replace(self, scope=_present(self.scope | scope))

    def unscoped(self):
        return replace(self, scope={})

    def with_key(self, key):
        return replace(self, key=key)

    def request(self, method, path, params=None, headers=None, **options):
        return self.server.admin.request(
            method,
            self.url + path,
            params=_present(self.scope | (params or {})),
            headers={"Authorization": f"Bearer {self.key}"} | (headers or {}),
            **options,
        )

    get = partialmethod(request, "GET")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")

    def configure(self, **settings):
        return ok(self.server.admin.patch(self.url, json=settings))

    def append(self, *messages, **body):
        return ok(self.post("/messages", json={"messages": list(messages)} | body))

    def context(self, **options):
        return ok(self.get("/context", params=options))

    def log(self):
        """Every entry, through all pages."""
        entries = []
        while True:
            after = entries[-1]["seq"] if entries else None
            page = ok(self.get("/messages", params={"limit": 1000, "after": after}))
            entries += page["data"]
            if not page["has_more"]:
                return entries

    def messages(self):
        return [entry["message"] for entry in self.log()]


def _present(parameters):
    return {name: value for name, value in parameters.items() if value is not None}
