"""The database store's tables. Only `conversations.stores` touches them.

Records are JSON text, because jsonb reorders keys and refuses NUL. The other columns exist to be searched.
There are no foreign keys: their checks would slow every append, and the store deletes children itself.
"""

from django.db import models


class Conversation(models.Model):
    id = models.BigIntegerField(primary_key=True)
    space_id = models.BigIntegerField()
    key = models.CharField(max_length=32)
    revision = models.BigIntegerField()
    head = models.TextField()
    updated_at = models.FloatField()
    # `updated_at` to the minute. Most appends then change no indexed column, which PostgreSQL rewards.
    active_at = models.BigIntegerField()
    due_at = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "space_id"], name="conversation_by_key")]
        indexes = [
            models.Index(fields=["space_id", "id"], name="conversation_by_age"),
            models.Index(fields=["space_id", "active_at"], name="conversation_by_activity"),
            models.Index(
                fields=["space_id", "due_at"],
                name="conversation_due",
                condition=models.Q(due_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.id:016x}"


class Label(models.Model):
    """The digest of one scope value, partition or owner of a conversation."""

    pk = models.CompositePrimaryKey("conversation_id", "label")
    conversation_id = models.BigIntegerField()
    label = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["label", "conversation_id"], name="label_by_value")]

    def __str__(self) -> str:
        return str(self.pk)


class Message(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "seq")
    conversation_id = models.BigIntegerField()
    seq = models.IntegerField()
    turn = models.IntegerField()
    tokens = models.IntegerField()
    created_at = models.FloatField()
    traits = models.TextField()
    body = models.TextField()

    def __str__(self) -> str:
        return str(self.pk)


class Segment(models.Model):
    pk = models.CompositePrimaryKey("conversation_id", "number")
    conversation_id = models.BigIntegerField()
    number = models.IntegerField()
    from_seq = models.IntegerField()
    to_seq = models.IntegerField()
    active = models.BooleanField()
    redo = models.BooleanField()
    record = models.TextField()

    class Meta:
        indexes = [
            models.Index(
                fields=["conversation_id", "from_seq"], name="segment_active", condition=models.Q(active=True)
            ),
            models.Index(
                fields=["conversation_id", "number"], name="segment_redo", condition=models.Q(redo=True)
            ),
        ]

    def __str__(self) -> str:
        return str(self.pk)


class StateValue(models.Model):
    bag = models.CharField(max_length=32)
    name = models.TextField()  # as a JSON string
    value = models.TextField()
    space_id = models.BigIntegerField()
    shared = models.BooleanField()
    partition = models.TextField()
    app_name = models.TextField()
    user_id = models.TextField()
    written_at = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bag", "name"], name="state_by_name")]
        indexes = [
            models.Index(fields=["space_id", "user_id"], name="state_shared", condition=models.Q(shared=True))
        ]

    def __str__(self) -> str:
        return str(self.pk)


class StateChange(models.Model):
    conversation_id = models.BigIntegerField(db_index=True)
    record = models.TextField()

    def __str__(self) -> str:
        return str(self.pk)


class CacheSwitch(models.Model):
    """Whether Redis may serve reads. One row; each flip is a new generation, which voids the cache."""

    enabled = models.BooleanField(default=True)
    generation = models.CharField(max_length=16)
    changed_at = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.generation
