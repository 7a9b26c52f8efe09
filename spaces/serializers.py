from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from spaces.models import AccessKey, Agent, Flow, Provider, Space

TIMES = ["created_at", "updated_at"]


class BySlug(serializers.SlugRelatedField):
    def __init__(self, **kwargs: Any) -> None:
        kwargs["slug_field"] = "slug"
        super().__init__(**kwargs)

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(serializers.SlugField().run_validation(data))


def optional(model: Any) -> BySlug:
    return BySlug(queryset=model.objects.all(), required=False, allow_null=True)


class Resource(serializers.ModelSerializer):
    """Converts types only: the models and services hold the rules."""

    def to_internal_value(self, data: Mapping[str, Any]) -> Any:
        values = dict(data)
        for name, value in data.items():
            field = self.fields.get(name)
            if field is None:
                raise serializers.ValidationError(
                    {name[:80]: f"Unknown field. Use {', '.join(self.fields)}."}
                )
            if value is None and getattr(field, "allow_blank", False):
                values[name] = ""
        return super().to_internal_value(values)


class Named(Resource):
    slug = serializers.SlugField(max_length=64)


class SpaceSerializer(Named):
    flow = optional(Flow)
    provider = optional(Provider)
    scope = serializers.ListField(child=serializers.CharField(), required=False)
    partition_key = serializers.CharField(required=False, allow_blank=True)
    required_permissions = serializers.ListField(child=serializers.CharField(), required=False)
    gcs_service_account = serializers.JSONField(write_only=True, required=False, allow_null=True)

    class Meta:
        model = Space
        fields = [
            *("slug", "name", "flow", "scope", "partition_key", "required_permissions", "store"),
            *("window_basis", "window_size", "token_ceiling", "summarize", "trigger", "recursive"),
            *("summary_tokens", "trigger_message", "idle_ttl", "provider", "model", "prompt"),
            *("artifact_store", "gcs_bucket", "gcs_service_account", *TIMES),
        ]
        extra_kwargs = {"prompt": {"trim_whitespace": False}}

    def to_representation(self, instance: Space) -> dict[str, Any]:
        return super().to_representation(instance) | {
            "partition_key": instance.partition_key or None,
            "idle_ttl": instance.effective_idle_ttl,
        }


class ProviderSerializer(Named):
    api_key = serializers.CharField(write_only=True, required=False, allow_blank=True, max_length=8192)
    has_api_key = serializers.BooleanField(source="encrypted_api_key", read_only=True)

    class Meta:
        model = Provider
        fields = [
            *("slug", "name", "base_url", "api_key", "has_api_key", "default_model", "is_default"),
            *("token_parameter", "reasoning_effort", "timeout", "input_tokens", *TIMES),
        ]


class FlowSerializer(Named):
    class Meta:
        model = Flow
        fields = ["slug", "name", *TIMES]


class AgentSerializer(Named):
    flow = optional(Flow)
    spaces = BySlug(queryset=Space.objects.all(), many=True, required=False)

    class Meta:
        model = Agent
        fields = ["slug", "name", "flow", "spaces", *TIMES]


class KeySerializer(Resource):
    agent = optional(Agent)
    spaces = BySlug(queryset=Space.objects.all(), many=True, required=False)
    permissions = serializers.ListField(child=serializers.CharField(), required=False)

    class Meta:
        model = AccessKey
        fields = [
            *("id", "name", "prefix", "spaces", "agent", "permissions", "partition"),
            *("expires_at", "created_at", "last_used_at"),
        ]
        extra_kwargs = {"partition": {"trim_whitespace": False}}

    def to_representation(self, instance: AccessKey) -> dict[str, Any]:
        return super().to_representation(instance) | {"partition": instance.partition or None}
