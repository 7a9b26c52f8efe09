"""The probes. Like the API they pass no middleware, so they answer under any host name and without TLS."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ops.monitoring import health, metrics
from spaces import access
from spaces.responses import error_response, json_response


@require_safe
def liveness(request: HttpRequest) -> HttpResponse:
    return json_response({"status": "ok"})


@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    """Without Redis the durable stores still work, so only the database decides."""
    parts = {"database": health.database_answers(), "redis": health.redis_answers()}
    status = "unavailable" if not parts["database"] else "degraded" if parts["redis"] is False else "ok"
    named = {name: "ok" if up else "down" for name, up in parts.items() if up is not None}
    response = json_response({"status": status} | named, 200 if parts["database"] else 503)
    if not parts["database"]:
        response["Retry-After"] = "1"
    return response


@require_safe
def prometheus(request: HttpRequest) -> HttpResponse:
    try:
        access.authenticate(request.META.get("HTTP_AUTHORIZATION", "")).require("metrics")
        return HttpResponse(metrics.exposition(), CONTENT_TYPE_PLAIN_0_0_4)
    except Exception as error:
        return error_response(error)


urlpatterns = [path("healthz", liveness), path("readyz", readiness), path("metrics", prometheus)]
