import secrets
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from spaces import names
from spaces.encryption import Secret

DAY = 24 * 60 * 60
OPENAI_HOST = "api.openai.com"
OPENAI_LOW_COST_MODEL = "gpt-5.6-luna"


def between(least: int, most: int) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def default_scope() -> list[str]:
    return ["flow_id", "thread_id"]


def default_permissions() -> list[str]:
    return ["read", "write"]


def random_uid() -> str:
    return secrets.token_hex(8)


def validate_base_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ValidationError("Give an http or https URL, such as https://api.openai.com/v1.")
    if parts.username or parts.query or parts.fragment:
        raise ValidationError("Leave credentials and any query out of the URL; the key has its own field.")


class Named(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=120, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.name or self.slug


class Flow(Named):
    """One of the user's workflows. Its slug is the `flow_id` of its conversations."""


class Provider(Named):
    """An OpenAI-compatible endpoint."""

    base_url = models.CharField(max_length=500, validators=[validate_base_url])
    encrypted_api_key = models.TextField(blank=True, editable=False)
    default_model = models.CharField(max_length=200, blank=True)
    is_default = models.BooleanField(default=False)
    token_parameter = models.CharField(
        max_length=32,
        default="max_completion_tokens",
        choices=[(name, name) for name in ("max_completion_tokens", "max_tokens")],
    )
    reasoning_effort = models.CharField(
        max_length=16,
        blank=True,
        choices=[(name, name) for name in ("none", "minimal", "low", "medium", "high", "xhigh", "max")],
    )
    timeout = models.PositiveIntegerField(default=60, validators=between(1, 600))
    input_tokens = models.PositiveIntegerField(default=6000, validators=between(200, 1_000_000))

    api_key = Secret()

    def clean(self) -> None:
        if not self.default_model and self.base_url.startswith(f"https://{OPENAI_HOST}/"):
            self.default_model = OPENAI_LOW_COST_MODEL
            self.reasoning_effort = self.reasoning_effort or "none"


class Space(Named):
    class Store(models.TextChoices):
        BOTH = "both", "Database and Redis"
        POSTGRES = "postgres", "Database only"
        REDIS = "redis", "Redis only"

    class Basis(models.TextChoices):
        TURNS = "turns"
        TOKENS = "tokens"

    class ArtifactStore(models.TextChoices):
        LOCAL = "local", "Local storage"
        MEMORY = "memory", "Temporary"
        GCS = "gcs", "Google Cloud Storage"

    # Names the space in Redis and in digests, where a row id could meet another installation's.
    uid = models.CharField(max_length=16, default=random_uid, editable=False)
    flow = models.ForeignKey(Flow, models.PROTECT, null=True, blank=True, related_name="spaces")
    scope = models.JSONField(default=default_scope, validators=[names.validate_scope])
    partition_key = models.CharField(max_length=64, blank=True, validators=[names.validate_parameter])
    required_permissions = models.JSONField(default=list, blank=True)
    store = models.CharField(max_length=8, choices=Store, default=Store.BOTH)
    window_basis = models.CharField(max_length=8, choices=Basis, default=Basis.TURNS)
    window_size = models.PositiveIntegerField(default=20, validators=between(1, 2_000_000))
    token_ceiling = models.PositiveIntegerField(default=32_000, validators=between(1, 2_000_000))
    summarize = models.BooleanField(default=True)
    trigger = models.FloatField(default=0.8)
    recursive = models.BooleanField(default=True)
    summary_tokens = models.PositiveIntegerField(default=2000, validators=between(16, 100_000))
    trigger_message = models.CharField(max_length=1000, blank=True)
    idle_ttl = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 2**31 - 1))
    provider = models.ForeignKey(Provider, models.PROTECT, null=True, blank=True, related_name="spaces")
    model = models.CharField(max_length=200, blank=True)
    prompt = models.TextField(max_length=20_000, blank=True)
    artifact_store = models.CharField(max_length=8, choices=ArtifactStore, default=ArtifactStore.LOCAL)
    gcs_bucket = models.CharField(
        max_length=222,
        blank=True,
        validators=[RegexValidator(r"^[a-z0-9][a-z0-9._-]+[a-z0-9]\Z", "Give the bucket's bare name.")],
    )
    encrypted_gcs_service_account = models.TextField(blank=True, editable=False)
    # While a change of layout checks or moves the data, calls to the space wait. Unix seconds.
    frozen_until = models.FloatField(default=0, editable=False)

    gcs_service_account = Secret()

    @property
    def effective_idle_ttl(self) -> int | None:
        return self.idle_ttl or (DAY if self.store == self.Store.REDIS else None)

    def clean_fields(self, exclude: Any = None) -> None:
        if isinstance(self.scope, list):
            self.scope = [names.snake_case(name) if isinstance(name, str) else name for name in self.scope]
        self.partition_key = names.snake_case(self.partition_key)
        super().clean_fields(exclude)

    def clean(self) -> None:
        errors: dict[str, Any] = {}
        try:
            names.validate_labels(self.required_permissions)
        except ValidationError as error:
            errors["required_permissions"] = error
        if self.trigger is not None and not 0 < self.trigger <= 1:
            errors["trigger"] = "Give a fraction above 0 and at most 1."
        if self.store == self.Store.REDIS and not settings.REDIS_URL:
            errors["store"] = "This server has no Redis. Set MEMSPACE_REDIS_URL, or choose another store."
        if self.artifact_store == self.ArtifactStore.GCS:
            if not self.gcs_bucket:
                errors["gcs_bucket"] = "Google Cloud Storage needs a bucket."
            elif not self.encrypted_gcs_service_account:
                errors["artifact_store"] = "Google Cloud Storage needs gcs_service_account."
        if errors:
            raise ValidationError(errors)


class Agent(Named):
    flow = models.ForeignKey(Flow, models.PROTECT, null=True, blank=True, related_name="agents")
    spaces = models.ManyToManyField(Space, blank=True, related_name="agents")


class AccessKey(models.Model):
    name = models.CharField(max_length=120, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    spaces = models.ManyToManyField(Space, blank=True, related_name="keys")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, blank=True, related_name="keys")
    permissions = models.JSONField(default=default_permissions, validators=[names.validate_labels])
    partition = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"

    def clean(self) -> None:
        if self.partition and isinstance(self.permissions, list) and "admin" in self.permissions:
            raise ValidationError({"partition": "A key with a partition cannot hold admin."})
        if len(self.partition) > settings.MAX_SCOPE_VALUE:
            raise ValidationError({"partition": f"Use at most {settings.MAX_SCOPE_VALUE} characters."})


class AuditEntry(models.Model):
    """Who did what. It outlives its subject, and holds no message text, scope value or secret."""

    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=64)
    space = models.CharField(max_length=64, blank=True, db_index=True)
    target = models.CharField(max_length=200, blank=True)
    details = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.target}"


class Receipt(models.Model):
    """The first answer to a write that carried an idempotency key."""

    digest = models.CharField(max_length=32, primary_key=True)
    space_id = models.BigIntegerField()
    fingerprint = models.CharField(max_length=32)
    answer = models.TextField()
    partition = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    conversation_id = models.BigIntegerField(null=True, db_index=True)
    created_at = models.FloatField(db_index=True)

    def __str__(self) -> str:
        return self.digest
