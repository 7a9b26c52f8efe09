"""Every change to spaces, providers, flows, agents and keys. Each is validated and audited here."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.db.models import ProtectedError

from spaces import access, audit, lease, signals
from spaces.errors import conflict, invalid
from spaces.models import AccessKey, Agent, Flow, Named, Provider, Receipt, Space
from spaces.responses import as_api_error

# The settings that decide where data lies and who finds it.
LAYOUT = ("scope", "partition_key", "flow_id", "store", "artifact_store", "gcs_bucket")
FREEZE_SECONDS = 30


def new_space(actor: str) -> Space:
    """A space with default settings and a generated name."""
    suffix = secrets.token_hex(3)
    return save_space(Space(slug=f"session-{suffix}", name=f"Session {suffix}"), actor)


def save_space(space: Space, actor: str) -> Space:
    _validate(space)
    signals.space_validating.send(Space, space=space)
    old = Space.objects.filter(pk=space.pk).first()
    if old is None:
        _save(space, actor)
        return space
    if any(getattr(space, name) != getattr(old, name) for name in LAYOUT):
        # Asked first without the freeze, so that a plain refusal holds up no agent.
        signals.space_changing.send(Space, space=space, old=old)
        with _frozen(old) as keep_frozen:
            signals.space_changing.send(Space, space=space, old=old)
            signals.space_moving.send(Space, space=space, old=old, keep_frozen=keep_frozen)
            _save(space, actor)
    else:
        signals.space_changing.send(Space, space=space, old=old)
        _save(space, actor)
    signals.space_changed.send(Space, space=space, old=old)
    return space


def check_space(space: Space) -> None:
    """Raises what saving these changes would, and saves nothing."""
    _validate(space)
    signals.space_validating.send(Space, space=space)
    signals.space_changing.send(Space, space=space, old=Space.objects.get(pk=space.pk))


def delete_space(space: Space, actor: str) -> None:
    with _frozen(space) as keep_frozen:
        signals.space_deleting.send(Space, space=space, keep_frozen=keep_frozen)
        Receipt.objects.filter(space_id=space.pk).delete()
        delete(space, actor)


def save_provider(provider: Provider, actor: str, api_key: str | None = None) -> Provider:
    _validate(provider)
    set_provider_key(provider, api_key)
    with transaction.atomic():
        if provider.is_default:
            Provider.objects.exclude(pk=provider.pk).update(is_default=False)
        _save(provider, actor)
    return provider


def set_provider_key(provider: Provider, api_key: str | None) -> None:
    """Saves nothing. None keeps the stored key, which is never sent to a new address."""
    old = Provider.objects.filter(pk=provider.pk).first()
    if api_key is not None:
        if not (api_key.isascii() and api_key.isprintable()):
            raise invalid("The key holds a character that no HTTP header can carry.", "api_key")
        provider.api_key = api_key.strip()
    elif old and old.encrypted_api_key and old.base_url != provider.base_url:
        raise invalid("The URL changed, so enter the provider's key again.", "api_key")


def save_flow(flow: Flow, actor: str) -> Flow:
    _validate(flow)
    if Flow.objects.filter(pk=flow.pk).exclude(slug=flow.slug).exists():
        raise invalid("A flow's slug is the flow_id of its conversations, so it cannot change.", "slug")
    _save(flow, actor)
    return flow


def save_agent(agent: Agent, actor: str, spaces: Sequence[Space] | None = None) -> Agent:
    """`spaces` None keeps the attached ones."""
    _validate(agent)
    for space in spaces or ():
        if space.flow_id and space.flow_id != agent.flow_id:
            raise invalid(f"The space {space.slug!r} is bound to another flow than this agent's.", "spaces")
    _save(agent, actor, spaces)
    return agent


def create_key(key: AccessKey, actor: str, spaces: Sequence[Space] = ()) -> str:
    """Saves `key` and returns its secret, which nothing can show again."""
    secret = f"msk_{secrets.token_urlsafe(32)}"
    key.digest, key.prefix = access.digest_of(secret), secret[:10]
    save_key(key, actor, spaces)
    return secret


def save_key(key: AccessKey, actor: str, spaces: Sequence[Space] | None = None) -> AccessKey:
    _validate(key)
    has_spaces = key.spaces.exists() if spaces is None else bool(spaces)
    if key.agent and has_spaces:
        raise invalid("Give the key spaces or an agent, not both.", "spaces")
    if not (key.pk or key.agent or has_spaces or {"admin", "metrics"} & set(key.permissions)):
        raise invalid("Give the key the spaces that it may use, or an agent.", "spaces")
    _save(key, actor, spaces)
    return key


def delete(record: Named | AccessKey, actor: str) -> None:
    """Deletes a provider, flow or agent (with its keys), or revokes a key."""
    try:
        with transaction.atomic():
            _audit(record, actor, "deleted")
            record.delete()
    except ProtectedError as error:
        users = ", ".join(sorted(f"{user._meta.model_name} {user}" for user in error.protected_objects)[:5])
        raise conflict(f"This is still used by {users}. Change those first.") from None
    _forget_leases()


def _validate(record: Named | AccessKey) -> None:
    if isinstance(record, Named):
        record.name = record.name or record.slug
        if type(record).objects.filter(slug=record.slug).exclude(pk=record.pk).exists():  # type: ignore[attr-defined]
            raise conflict(f"The slug {record.slug!r} is taken. Choose another.", "slug")
    try:
        record.full_clean(validate_unique=False)
    except ValidationError as error:
        raise as_api_error(error) from None


def _save(record: Any, actor: str, spaces: Sequence[Space] | None = None) -> None:
    try:
        with transaction.atomic():
            old = type(record).objects.filter(pk=record.pk).first()
            changed = _changed_fields(old, record) if old else []
            # Only what changed is written, so that a freeze or a key's last use is not overwritten.
            record.save(update_fields=changed + ["updated_at"] * isinstance(record, Named) if old else None)
            if spaces is not None:
                record.spaces.set(spaces)
                changed.append("spaces")
            fields = [name.removeprefix("encrypted_") for name in changed]
            _audit(record, actor, "changed" if old else "created", **({"fields": fields} if old else {}))
    except IntegrityError:
        raise conflict("Another change to this was saved at the same moment. Try again.") from None
    _forget_leases()


def _changed_fields(old: models.Model, new: models.Model) -> list[str]:
    fields = [field for field in new._meta.concrete_fields if field.editable or "encrypted" in field.name]
    return [field.name for field in fields if getattr(old, field.attname) != getattr(new, field.attname)]


def _audit(record: Named | AccessKey, actor: str, verb: str, **details: Any) -> None:
    space = record if isinstance(record, Space) else None
    if isinstance(record, AccessKey):
        audit.record(
            actor, f"key.{'revoked' if verb == 'deleted' else verb}", None, str(record.pk), **details
        )
    else:
        audit.record(actor, f"{record._meta.model_name}.{verb}", space, record.slug, **details)


def _forget_leases() -> None:
    access.callers.clear()
    access.spaces.clear()


@contextmanager
def _frozen(space: Space) -> Iterator[Callable[[], object]]:
    """Holds calls to the space back in every process. If we die, the freeze lapses by itself."""
    row = Space.objects.filter(pk=space.pk)
    if not row.filter(frozen_until__lt=time.time()).update(frozen_until=time.time() + FREEZE_SECONDS):
        raise conflict("Another change to this space is under way. Try again shortly.")
    try:
        lease.wait_out()
        yield lambda: row.update(frozen_until=time.time() + FREEZE_SECONDS)
    finally:
        row.update(frozen_until=0)
        _forget_leases()
