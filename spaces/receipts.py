"""Idempotency keys: a write's answer is saved with the write, and a repeat gets that answer again."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
from django.db import transaction

from spaces.errors import ApiError
from spaces.models import DAY, Receipt

LIFETIME = DAY


class Claim(msgspec.Struct, frozen=True):
    """An idempotency key (`digest`) and the request that came with it (`fingerprint`)."""

    digest: str
    space_id: int
    fingerprint: str
    partition: str = ""
    user_id: str = ""

    def receipt(self, answer: Any, conversation_id: int | None = None) -> dict[str, Any]:
        """The fields of a `Receipt`."""
        text = msgspec.json.encode(answer).decode()
        return msgspec.structs.asdict(self) | {
            "answer": text,
            "conversation_id": conversation_id,
            "created_at": time.time(),
        }

    def replay(self, fingerprint: str, answer: str) -> msgspec.Raw:
        if fingerprint != self.fingerprint:
            message = "This Idempotency-Key was used for a different request. Use a new key for each write."
            raise ApiError(409, "idempotency_conflict", message, "Idempotency-Key")
        return msgspec.Raw(answer)


def once(claim: Claim | None, write: Callable[[], Any], conversation_id: int | None = None) -> Any:
    """Runs `write` in one transaction with its receipt. A repeat gets the first answer, as raw JSON."""
    with transaction.atomic():
        if claim is None:
            return write()
        # A concurrent repeat waits here, on the primary key, until the first has committed.
        receipt, created = Receipt.objects.get_or_create(
            digest=claim.digest, defaults=claim.receipt(None, conversation_id)
        )
        if not created:
            return claim.replay(receipt.fingerprint, receipt.answer)
        answer = write()
        Receipt(**claim.receipt(answer, conversation_id)).save()
        return answer


def purge_expired(batch: int = 5000) -> None:
    expired = Receipt.objects.filter(created_at__lt=time.time() - LIFETIME)
    while expired.exists():
        Receipt.objects.filter(pk__in=expired.values("pk")[:batch]).delete()
