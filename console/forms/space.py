from typing import Any

from django import forms
from django.conf import settings

from console.forms.base import Prose, Styled, Words
from conversations.window import window_of
from spaces.models import Space

WORDING = {
    "name": ("Name", "Only people see it. Renaming leaves the slug, and so every agent, working."),
    "flow": ("Flow", "Bound, it serves that flow's agents and no others. Unbound, attach it to each agent."),
    "scope": ("Scope parameters", "Their values together pick one conversation. Separate them with commas."),
    "partition_key": ("Partition key", "A parameter, such as tenant_id, that walls off all of its data."),
    "required_permissions": ("Required permissions", "Labels of your own. A key must hold all of them."),
    "store": (
        "Store",
        "The database keeps every write, and Redis speeds up reads. Redis alone loses all at a restart.",
    ),
    "window_basis": ("Window basis", "A turn is a user's input with all that follows it."),
    "window_size": ("Window size", "The most that stays word for word."),
    "token_ceiling": ("Token ceiling", "A second limit, so that one very long turn still folds."),
    "idle_ttl": (
        "Idle TTL",
        "Seconds from a conversation's last write to its removal. Blank is never, or a day in Redis alone.",
    ),
    "summarize": ("Summarize", "Fold old turns into a summary. Off, the agent gets the newest window only."),
    "trigger": ("Trigger", "A fold is due at this fraction of the window: above 0, at most 1."),
    "summary_tokens": ("Summary budget", "In tokens, for the whole summary with its exact facts."),
    "recursive": ("Recursive", "Past the budget, old segments are condensed. Off, they leave the context."),
    "trigger_message": ("Trigger message", "A note placed where a fold happened, for the agent and here."),
    "provider": ("Provider", "With none, the built-in summarizer picks the sentences that matter."),
    "model": ("Model", "Blank is the provider's default model."),
    "prompt": ("Prompt", "Your instructions on what to keep, passed to the model as written."),
    "artifact_store": ("Artifact storage", "Temporary files go when their conversation ends."),
    "gcs_bucket": ("Bucket", "The bucket's bare name."),
}


class SpaceForm(Styled, forms.ModelForm):
    gcs_service_account = forms.CharField(
        label="Service account",
        required=False,
        max_length=20_000,
        help_text="Paste its JSON key file. It is stored encrypted and never shown again.",
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false", "autocomplete": "off"}),
    )
    scope = Words(max_length=1100)
    required_permissions = Words(required=False, max_length=4300)
    prompt = Prose(required=False, strip=False, max_length=Space._meta.get_field("prompt").max_length)

    class Meta:
        model = Space
        fields = list(WORDING)

    def __init__(self, *args: Any, default_provider: object = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        for name, (label, help_text) in WORDING.items():
            fields[name].label, fields[name].help_text = label, help_text
        fields["flow"].empty_label = "Not bound"
        fields["provider"].empty_label = f"Default ({default_provider or 'built-in'})"
        if not settings.REDIS_URL:
            fields["store"].help_text = "This server has no Redis, so the database does all the work."
        if self.instance.encrypted_gcs_service_account:
            fields["gcs_service_account"].widget.attrs["placeholder"] = "Stored. Leave blank to keep it."

    def clean_gcs_service_account(self) -> None:
        if account := self.cleaned_data["gcs_service_account"]:
            self.instance.gcs_service_account = account
        # Not even a page that shows another field's error gives the secret back.
        self.data = {name: value for name, value in self.data.items() if name != "gcs_service_account"}

    def window_in_words(self) -> str:
        space = self.instance
        if {"window_basis", "window_size", "trigger", "token_ceiling"} & set(self.errors):
            return "Correct the window to see what it keeps."
        window, unit = window_of(space), space.window_basis
        if not space.summarize:
            return f"The context keeps the newest {space.window_size:,} {unit}. Older ones stay stored."
        kept, due = getattr(window.kept, unit), getattr(window.due, unit)
        return (
            f"A window of {space.window_size:,} at trigger {space.trigger:g} keeps {kept:,} to {due:,} {unit}"
            f" word for word: at {due:,}, the oldest are folded and {kept:,} stay."
        )


class DeleteSpaceForm(Styled, forms.Form):
    slug = forms.CharField(widget=forms.TextInput(attrs={"autocomplete": "off", "autocapitalize": "none"}))

    def __init__(self, space: Space, *args: Any) -> None:
        super().__init__(*args)
        self.space = space
        self.fields["slug"].label = f"Type {space.slug} to confirm"

    def clean_slug(self) -> None:
        if self.cleaned_data["slug"] != self.space.slug:
            raise forms.ValidationError("That is not this space's slug.")
