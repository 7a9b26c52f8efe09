"""The schema and the reference. They describe the software and hold no data, so they need no key."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from reference import page, schema
from spaces.responses import json_response


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return json_response(schema.document())


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "reference/page.html", page.contents())


urlpatterns = [path("api/v1/openapi.json", openapi), path("api/docs", reference)]
