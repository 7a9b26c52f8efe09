"""The artifact endpoints, under `/spaces/{slug}`."""

import re

from django.http import HttpResponse, HttpResponseBase
from django.urls import path
from rest_framework.request import Request

from artifacts import bodies, downloads, folders, reading, removal, saving
from spaces import receipts
from spaces.errors import invalid
from spaces.responses import json_response, page
from spaces.views import SpaceView


class Artifacts(SpaceView):
    takes = {"GET": ("limit", "cursor", "name")}

    def get(self, request: Request, slug: str) -> HttpResponse:
        call, cursor = self.call, self.call.query.get("cursor", "")
        if not re.fullmatch(r"([0-9a-f]{2})*", cursor):
            raise invalid("cursor must be the next_cursor of the page before.", "cursor")
        name = None if "name" in call.values else call.query.get("name")  # a scope may have a `name`
        visible, limit = folders.visible(call.space, call.values), call.integer("limit", 100, 1, 1000)
        data, last = reading.listing(visible, limit, bytes.fromhex(cursor), name)
        return json_response(page(data, last.hex() if last else None))


class Artifact(SpaceView):
    takes = {"GET": ("version",)}

    def get(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        call = self.call
        folder = folders.holding(call.space, call.values, name)
        return downloads.response(call.space, name, reading.find(folder, name, call.integer("version", None)))

    def put(self, request: Request, slug: str, name: str) -> HttpResponse:
        call, environ = self.call, self.call.environ
        folder = folders.holding(call.space, call.values, name)
        metadata = environ.get("HTTP_X_ARTIFACT_METADATA", "{}")
        if not (metadata and metadata.isascii()):  # the server blanks a header that is not ASCII
            raise invalid(
                "X-Artifact-Metadata must be JSON in ASCII. Escape the rest as \\uXXXX.", "metadata"
            )
        description = saving.Description.checked(environ.get("CONTENT_TYPE", ""), metadata.encode())
        call.claim(b"")  # a bad key is refused before the upload, not after it
        stream, declared = bodies.of(environ)
        return json_response(saving.save(folder, name, description, stream, declared, call.claim))

    def delete(self, request: Request, slug: str, name: str) -> HttpResponse:
        folder = folders.holding(self.call.space, self.call.values, name)
        return json_response(receipts.once(self.call.claim(), lambda: removal.delete(folder, name)))


urlpatterns = [
    path("artifacts", Artifacts.as_view()),
    path("artifacts/<path:name>", Artifact.as_view()),
]
