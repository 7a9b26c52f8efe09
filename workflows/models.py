"""Runs, key-value memory and chat bindings. Callers' JSON is kept as text, and times are Unix seconds."""

import secrets
import time

from django.db import models

from spaces.models import Space


class Owned(models.Model):
    space = models.ForeignKey(Space, models.CASCADE, db_index=False, related_name="+")
    partition = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    created_at = models.FloatField(default=time.time)

    class Meta:
        abstract = True


def new_id() -> str:
    return secrets.token_hex(12)


class Run(Owned):
    public_id = models.CharField(max_length=24, default=new_id)
    source = models.CharField(max_length=24, blank=True)  # the run that it was forked from
    active_at = models.FloatField()
    finished_at = models.FloatField(null=True)
    context = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "public_id"], name="run_by_id")]
        indexes = [
            models.Index(fields=["space", "id"], name="run_by_age"),
            models.Index(fields=["space", "user_id"], name="run_by_user"),
            models.Index(fields=["space", "finished_at", "active_at"], name="run_by_activity"),
        ]

    def __str__(self) -> str:
        return self.public_id


class Session(models.Model):
    """Only its name. All that it learns is in its conversation, and so in the space's store."""

    run = models.ForeignKey(Run, models.DO_NOTHING, db_index=False, related_name="sessions")
    public_id = models.CharField(max_length=24, default=new_id)
    digest = models.CharField(max_length=32)  # of the name and the invocation
    name = models.TextField()
    invocation = models.TextField(blank=True)
    persistent = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "digest"], name="session_by_name"),
            models.UniqueConstraint(fields=["run", "public_id"], name="session_by_id"),
        ]

    def __str__(self) -> str:
        return self.public_id


class MemoryEntry(Owned):
    address = models.CharField(max_length=32)  # the digest of space, partition, run and memory id
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, related_name="memory")  # none if long-term
    memory_id = models.TextField()
    key = models.TextField()
    size = models.IntegerField()
    updated_at = models.FloatField()
    expires_at = models.FloatField(null=True)
    value = models.TextField()

    class Meta:
        verbose_name_plural = "memory entries"
        constraints = [models.UniqueConstraint(fields=["address", "key"], name="memory_by_key")]
        indexes = [
            models.Index(fields=["address", "id"], name="memory_in_order"),
            models.Index(fields=["space", "id"], name="memory_by_age"),
            models.Index(fields=["space", "user_id"], name="memory_by_user"),
            models.Index(
                fields=["expires_at"], name="memory_by_expiry", condition=models.Q(expires_at__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return str(self.pk)


class Binding(Owned):
    address = models.CharField(max_length=32, unique=True)  # the digest of space, partition and session id
    session_id = models.TextField()
    chat_id = models.TextField()  # JSON: a string or a whole number
    duration = models.FloatField()
    last_used = models.FloatField()
    expires_at = models.FloatField(db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["space", "id"], name="binding_by_age"),
            models.Index(fields=["space", "user_id"], name="binding_by_user"),
        ]

    def __str__(self) -> str:
        return str(self.pk)
