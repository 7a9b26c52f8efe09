"""A space's settings in an export, and the space that they make."""

from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import exceptions

from spaces import serializers, services
from spaces.errors import invalid
from spaces.models import Flow, Provider, Space
from spaces.responses import as_api_error

CURE = "Or make the space yourself, and import into that."


def of(space: Space) -> dict[str, Any]:
    """As the API shows them, so with no secret."""
    shown = serializers.SpaceSerializer(space).data
    return {name: shown[name] for name in shown if name not in serializers.TIMES} | {
        "idle_ttl": space.idle_ttl
    }


def unsaved_space(fields: dict[str, Any]) -> Space:
    fields = dict(fields)
    flow, provider = fields.pop("flow", None), fields.get("provider")
    # With the default provider in its place, conversations would reach a model that nobody chose for them.
    if provider and not any(slug == provider for slug in Provider.objects.values_list("slug", flat=True)):
        raise invalid(f"The space uses the provider {provider!r:.80}. Add that here first. {CURE}")
    if fields.get("artifact_store") == Space.ArtifactStore.GCS:
        raise invalid("An export holds no service account for the space's bucket. Make the space first.")
    try:
        serializer = serializers.SpaceSerializer(data=fields)
        serializer.is_valid(raise_exception=True)
        space = Space(**serializer.validated_data)
        space.full_clean(validate_unique=False)
        if flow:
            named = serializers.FlowSerializer(data={"slug": flow})
            named.is_valid(raise_exception=True)
            space.flow = Flow.objects.filter(**named.validated_data).first() or Flow(**named.validated_data)
    except (ValidationError, exceptions.ValidationError) as error:
        raise as_api_error(error) from None
    return space


def save(space: Space, actor: str) -> None:
    if space.flow and space.flow.pk is None:
        space.flow = services.save_flow(space.flow, actor)
    services.save_space(space, actor)
