import sys

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from ops import admin
from ops.cleanup import api as cleanup_api
from spaces.errors import not_found
from spaces.responses import DATABASE_DOWN, error_response


@csrf_exempt
def no_such_endpoint(request: HttpRequest) -> HttpResponse:
    return error_response(not_found("There is no such endpoint. Paths have no trailing slash."))


def handler500(request: HttpRequest) -> HttpResponse:
    response = defaults.server_error(request)
    if isinstance(sys.exception(), DATABASE_DOWN):
        response.status_code, response["Retry-After"] = 503, "1"
    return response


under_a_space = [
    path("", include("conversations.api")),
    path("", include("conversations.search.api")),
    path("", include("gateway.api")),
    path("", include("artifacts.api")),
    path("", include("workflows.api")),
    path("", include(cleanup_api.under_a_space)),
]

urlpatterns = [
    path("", include("ops.monitoring.views")),
    path("api/v1/spaces/<slug:slug>/", include(under_a_space)),
    path("api/v1/", include("spaces.api")),
    path("api/v1/", include(cleanup_api)),
    path("", include("reference.views")),
    re_path(r"^api/v1/", no_such_endpoint),
    path("", include("console.urls")),
    path("admin/", admin.site.urls),
]
