"""The web application: the hot calls, the rest of the API, and the console."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import django

django.setup(set_prefix=False)

from django.core.handlers.wsgi import WSGIHandler  # noqa: E402

from config.handlers import ApiHandler, serve_hot  # noqa: E402
from ops.monitoring.requests import PROBES, observed  # noqa: E402
from spaces import postgres  # noqa: E402

postgres.Connection.impatient = True
api, console = ApiHandler(), WSGIHandler()


@observed
def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if environ["PATH_INFO"].startswith("/api/v1/"):
        return serve_hot(environ, start_response) or api(environ, start_response)
    return (api if environ["PATH_INFO"] in PROBES else console)(environ, start_response)
