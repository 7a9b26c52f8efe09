"""Forms for keys, providers, flows and agents. Each hands its record to the service that the API uses."""

from typing import Any

from django import forms
from django.utils import timezone

from console.forms.base import Styled, Words, space_label
from spaces import services
from spaces.errors import invalid
from spaces.models import AccessKey, Agent, Flow, Provider

PERMISSIONS = ("read", "write", "delete", "proxy", "metrics", "admin")


class RecordForm(Styled, forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and "slug" in self.fields:
            self.fields["slug"].disabled = True
        for field in self.fields.values():
            if isinstance(field, forms.ModelChoiceField) and field.empty_label:
                field.empty_label = "None"

    def commit(self, actor: str) -> str:
        """Saves the record. Returns a secret to show once, if it made one."""
        raise NotImplementedError


class FlowForm(RecordForm):
    class Meta:
        model = Flow
        fields = ["name", "slug"]
        help_texts = {"slug": "The flow_id that its agents send. It cannot change."}

    def commit(self, actor: str) -> str:
        services.save_flow(self.instance, actor)
        return ""


class AgentForm(RecordForm):
    class Meta:
        model = Agent
        fields = ["name", "slug", "flow"]
        help_texts = {
            "slug": "Its name in the API: letters, digits, hyphens and underscores.",
            "flow": "Its keys reach the spaces bound to this flow, and fill in its flow_id.",
        }

    def commit(self, actor: str) -> str:
        # Passed again, so that a change of flow is checked against them.
        attached = (
            list(self.instance.spaces.all()) if self.instance.pk and "flow" in self.changed_data else None
        )
        services.save_agent(self.instance, actor, attached)
        return ""


class ProviderForm(RecordForm):
    api_key = forms.CharField(
        label="API key",
        required=False,
        max_length=8192,
        help_text="Stored encrypted and never shown again. A local server may need none.",
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)

    class Meta:
        model = Provider
        fields = [
            *("name", "slug", "base_url", "api_key", "forget_key", "default_model", "is_default"),
            *("token_parameter", "reasoning_effort", "timeout", "input_tokens"),
        ]
        labels = {"base_url": "Base URL", "is_default": "Default provider"}
        help_texts = {
            "slug": "Its name in the API: letters, digits, hyphens and underscores.",
            "base_url": "Any OpenAI-compatible endpoint, such as https://api.openai.com/v1.",
            "default_model": "For spaces that name none. A low-cost model is enough.",
            "is_default": "Spaces that choose no provider send their conversations here for summaries.",
            "token_parameter": "Older servers know only max_tokens.",
            "reasoning_effort": "For reasoning models only.",
            "timeout": "Seconds to wait for one summary.",
            "input_tokens": "The most transcript to send in one call.",
        }
        widgets = {"default_model": forms.TextInput(attrs={"list": "models"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        efforts: Any = self.fields["reasoning_effort"]
        efforts.choices = [(value, label if value else "Not sent") for value, label in efforts.choices]
        if self.instance.encrypted_api_key:
            self.fields["api_key"].widget.attrs["placeholder"] = "Stored. Leave blank to keep it."
        else:
            del self.fields["forget_key"]

    def new_key(self) -> str | None:
        return self.cleaned_data.get("api_key") or ("" if self.cleaned_data.get("forget_key") else None)

    def on_trial(self) -> Provider:
        """The provider as the form has it, unsaved. As in saving, a stored key goes to no new address."""
        for name in ("base_url", "api_key", "default_model", "timeout"):
            if name in self.errors:
                raise invalid(f"{self.fields[name].label}: {self.errors[name][0]}")
        services.set_provider_key(self.instance, self.new_key())
        return self.instance

    def commit(self, actor: str) -> str:
        services.save_provider(self.instance, actor, self.new_key())
        return ""


class KeyForm(RecordForm):
    rights = forms.MultipleChoiceField(
        label="Permissions",
        required=False,
        choices=[(name, name) for name in PERMISSIONS],
        widget=forms.CheckboxSelectMultiple,
        help_text="delete covers redacting and cleanup too. admin may do everything, in every space.",
    )
    labels = Words(
        required=False, max_length=4300, help_text="Your own, for spaces that require permissions."
    )
    partition = forms.CharField(
        required=False,
        strip=False,
        help_text="Pins the key to one value of a space's partition key, such as one tenant.",
    )

    class Meta:
        model = AccessKey
        fields = ["name", "spaces", "agent", "rights", "labels", "partition", "expires_at"]
        labels = {"expires_at": "Expires at (UTC)"}
        help_texts = {
            "spaces": "The spaces that it may use.",
            "agent": "In place of spaces: the key reaches whatever this agent does.",
            "expires_at": "Blank is never.",
        }
        widgets = {
            "spaces": forms.CheckboxSelectMultiple,
            "expires_at": forms.DateTimeInput({"type": "datetime-local", "step": "any"}, "%Y-%m-%dT%H:%M:%S"),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        spaces: Any = self.fields["spaces"]
        spaces.label_from_instance = space_label
        held = self.instance.permissions
        self.initial["rights"] = [name for name in held if name in PERMISSIONS]
        self.initial["labels"] = [name for name in held if name not in PERMISSIONS]

    def clean_expires_at(self) -> Any:
        when = self.cleaned_data["expires_at"]
        if when and when <= timezone.now() and not self.instance.pk:
            raise forms.ValidationError("This time has passed, so the key would never work.")
        return when

    def commit(self, actor: str) -> str:
        key, data = self.instance, self.cleaned_data
        key.permissions = list(dict.fromkeys([*data["rights"], *data["labels"]]))
        if not key.permissions:
            raise invalid("Choose at least one permission.", "rights")
        if not key.pk:
            return services.create_key(key, actor, list(data["spaces"]))
        services.save_key(key, actor, list(data["spaces"]))
        return ""
