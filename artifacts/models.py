"""What is known of each artifact. Its bytes are stored under a random token, never under its name."""

from django.db import models

from spaces.models import Space

DISCARDED = 0.0


class Artifact(models.Model):
    space = models.ForeignKey(Space, models.CASCADE, db_index=False, related_name="+")
    folder = models.CharField(max_length=32)  # a conversation's key, or the digest of an app and a user
    encoded_name = models.BinaryField()  # UTF-8, which sorts alike in every database and locale
    shared = models.BooleanField()
    scope = models.TextField()  # JSON
    partition = models.TextField(blank=True)
    user_id = models.TextField(blank=True)
    labels = models.TextField()  # a digest of each of those values, for filters
    next_version = models.IntegerField(default=0)
    created_at = models.FloatField()
    updated_at = models.FloatField()
    reviewed_at = models.FloatField()  # the last save, or when the sweep last saw its folder in use

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["space", "folder", "encoded_name"], name="artifact_by_name")
        ]
        indexes = [
            models.Index(fields=["space", "id"], name="artifact_by_age"),
            models.Index(fields=["space", "reviewed_at"], name="artifact_by_review"),
        ]

    def __str__(self) -> str:
        return str(self.pk)

    @property
    def name(self) -> str:
        return bytes(self.encoded_name).decode()


class Version(models.Model):
    """One stored object. Its row is made before its first byte and outlives its last, so none goes astray.

    During its upload and once deleted it has no artifact, and `loose_until` says when it may go.
    """

    token = models.CharField(max_length=32, primary_key=True)
    space = models.ForeignKey(Space, models.CASCADE, related_name="+")
    artifact = models.ForeignKey(Artifact, models.DO_NOTHING, null=True, db_index=False)
    loose_until = models.FloatField(null=True)
    number = models.IntegerField(default=0)
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    content_type = models.TextField(blank=True)
    metadata = models.TextField(default="{}")  # JSON
    created_at = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["artifact", "number"], name="version_by_number")]
        indexes = [
            models.Index(
                fields=["space", "loose_until"],
                name="version_loose",
                condition=models.Q(loose_until__isnull=False),
            )
        ]

    def __str__(self) -> str:
        return self.token
