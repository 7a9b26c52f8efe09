from django.db import models


class Page(models.Model):
    """Part of one block of a durable conversation's index. It can always be made again from the log."""

    pk = models.CompositePrimaryKey("conversation_id", "page", "block")
    conversation_id = models.BigIntegerField()
    page = models.SmallIntegerField()
    block = models.IntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return str(self.pk)
