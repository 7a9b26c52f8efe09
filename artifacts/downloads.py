"""An artifact as an HTTP answer that no browser will render or run."""

import json
import re

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from artifacts.models import Version
from artifacts.reading import Content
from artifacts.storage import CHUNK
from spaces.models import Space

NOT_ASCII = re.compile(r"[^ -~]+")


def response(space: Space, name: str, version: Version) -> HttpResponseBase:
    headers = {
        "Content-Type": version.content_type,
        "Content-Length": str(version.size),
        "Content-Disposition": content_disposition_header(True, re.split(r"[/\\]", name)[-1]) or "",
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
        "ETag": f'"{version.sha256}"',
        "X-Artifact-Version": str(version.number),
        "X-Artifact-Metadata": NOT_ASCII.sub(_escaped, version.metadata),
    }
    content = Content(space, version)
    if version.size <= CHUNK:
        return HttpResponse(b"".join(content), headers=headers)
    return StreamingHttpResponse(content, headers=headers)


def _escaped(found: re.Match[str]) -> str:
    return json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f")
