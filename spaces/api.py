"""The administration API."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import URLPattern, path
from rest_framework.request import Request

from spaces import payloads, serializers, services
from spaces.calls import Options
from spaces.errors import not_found
from spaces.models import AccessKey, Agent, Flow, Provider, Space
from spaces.responses import json_response, page
from spaces.views import AdminView

Fields = dict[str, Any]


def _assigned(record: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        setattr(record, name, value)
    return record


def _save_space(space: Space, fields: Fields, actor: str) -> None:
    if "gcs_service_account" in fields and not isinstance(account := fields["gcs_service_account"], str):
        fields["gcs_service_account"] = msgspec.json.encode(account).decode() if account else ""
    services.save_space(_assigned(space, fields), actor)


def _save_provider(provider: Provider, fields: Fields, actor: str) -> None:
    api_key = fields.pop("api_key", None)
    services.save_provider(_assigned(provider, fields), actor, api_key)


def _save_flow(flow: Flow, fields: Fields, actor: str) -> None:
    services.save_flow(_assigned(flow, fields), actor)


def _save_agent(agent: Agent, fields: Fields, actor: str) -> None:
    spaces = fields.pop("spaces", None)
    services.save_agent(_assigned(agent, fields), actor, spaces)


def _save_key(key: AccessKey, fields: Fields, actor: str) -> Fields | None:
    spaces = fields.pop("spaces", None)
    if key.pk is None:
        return {"key": services.create_key(_assigned(key, fields), actor, spaces or ())}
    services.save_key(_assigned(key, fields), actor, spaces)
    return None


@dataclass(frozen=True)
class Resource:
    plural: str
    records: QuerySet[Any]
    serializer: type[serializers.Resource]
    save: Callable[[Any, Fields, str], Fields | None]  # returns what is shown this once
    delete: Callable[[Any, str], None] = services.delete
    lookup: str = "slug"


RESOURCES = [
    Resource(
        "spaces",
        Space.objects.select_related("flow", "provider"),
        serializers.SpaceSerializer,
        _save_space,
        services.delete_space,
    ),
    Resource("providers", Provider.objects.all(), serializers.ProviderSerializer, _save_provider),
    Resource("flows", Flow.objects.all(), serializers.FlowSerializer, _save_flow),
    Resource(
        "agents",
        Agent.objects.select_related("flow").prefetch_related("spaces"),
        serializers.AgentSerializer,
        _save_agent,
    ),
    Resource(
        "keys",
        AccessKey.objects.select_related("agent").prefetch_related("spaces"),
        serializers.KeySerializer,
        _save_key,
        lookup="id",
    ),
]


class ResourceView(AdminView):
    resource: Resource = None  # type: ignore[assignment]  # as_view() sets only attributes that exist

    def save(self, record: Any, status: int) -> HttpResponse:
        body = payloads.decode(payloads.read_body(self.request.META) or b"{}", Fields)
        serializer = self.resource.serializer(data=body, partial=record.pk is not None)
        serializer.is_valid(raise_exception=True)
        shown_once = self.resource.save(record, serializer.validated_data, self.caller.actor)
        return json_response({**self.resource.serializer(record).data, **(shown_once or {})}, status)


class Collection(ResourceView):
    def get(self, request: Request) -> HttpResponse:
        options = Options(request.META)
        limit, cursor = options.integer("limit", 100, 1, 1000), options.integer("cursor", 0)
        records = list(self.resource.records.filter(id__gt=cursor).order_by("id")[: limit + 1])
        data = self.resource.serializer(records[:limit], many=True).data
        return json_response(page(list(data), records[limit - 1].pk if len(records) > limit else None))

    def post(self, request: Request) -> HttpResponse:
        return self.save(self.resource.records.model(), 201)


class Item(ResourceView):
    def record(self) -> Any:
        record = self.resource.records.filter(**self.kwargs).first()
        if record is None:
            raise not_found(f"None of the {self.resource.plural} has this {self.resource.lookup}.")
        return record

    def get(self, request: Request, **lookup: Any) -> HttpResponse:
        return json_response(dict(self.resource.serializer(self.record()).data))

    def patch(self, request: Request, **lookup: Any) -> HttpResponse:
        return self.save(self.record(), 200)

    def delete(self, request: Request, **lookup: Any) -> HttpResponse:
        self.resource.delete(self.record(), self.caller.actor)
        return HttpResponse(status=204)


def _routes(resource: Resource) -> list[URLPattern]:
    lookup = "<int:id>" if resource.lookup == "id" else "<slug:slug>"
    return [
        path(resource.plural, Collection.as_view(resource=resource)),
        path(f"{resource.plural}/{lookup}", Item.as_view(resource=resource)),
    ]


urlpatterns = [route for resource in RESOURCES for route in _routes(resource)]
