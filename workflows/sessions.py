"""A run's model sessions. A persistent one is a conversation, with its provider's details in its state."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from django.db import transaction

from conversations import appending, reading, state
from conversations.context import Context
from conversations.incoming import Incoming
from conversations.records import Bag, Head
from conversations.stores import Draft, Store, store_of
from spaces import receipts, scopes
from spaces.errors import conflict, not_found
from spaces.receipts import Claim
from workflows import runs
from workflows.models import Run, Session
from workflows.places import Place
from workflows.runs import PROVIDER_CONVERSATION


def is_session(scope: Mapping[str, str]) -> bool:
    return scope.keys() == {runs.RUN, runs.SESSION}


def digest_of(name: str, invocation: str) -> str:
    return scopes.digest(
        scopes.check_value("name", name), invocation and scopes.check_value("invocation", invocation)
    )


@transaction.atomic
def pick(
    place: Place, run_id: str, name: str, persistent: bool | None, invocation: str = ""
) -> dict[str, Any]:
    """Gets or makes the session. A new one is persistent unless told otherwise."""
    run = runs.get(place, run_id, lock=True)
    _use(place, run)
    session, _ = Session.objects.get_or_create(
        run=run,
        digest=digest_of(name, invocation),
        defaults={"name": name, "invocation": invocation, "persistent": persistent is not False},
    )
    if persistent not in (None, session.persistent):
        kind = "persistent" if session.persistent else "not persistent"
        raise conflict(f"The run's session of this name is {kind}. Choose another name.", "persistent")
    return {"id": session.public_id, "persistent": session.persistent}


def begin(
    place: Place,
    run_id: str,
    session_id: str,
    terms: Mapping[str, str],
    max_tokens: int | None = None,
    claim: Claim | None = None,
) -> Any:
    """`terms` are the provider and access mode, where given. The first that a session is given, it keeps."""
    with transaction.atomic():
        run, session = _locked(place, run_id, session_id)
        if not session.persistent:
            return _keeping_nothing(place, run, _begun(Context(), None), claim)
        ref, store = runs.ref_to(place.space, run, session_id), store_of(place.space)
        context = reading.read_context(ref, max_tokens)

        def plan(draft: Draft) -> dict[str, Any]:
            runs.require_open(place.space, run)
            settled = known(store, draft.head)
            for name, value in terms.items():
                if settled.get(name, value) != value:
                    message = (
                        f"This session is established with the {name} {settled[name]!r}. Use another session."
                    )
                    raise conflict(message, name)
            state.change(draft, _raw({name: value for name, value in terms.items() if name not in settled}))
            return _begun(context, settled.get(PROVIDER_CONVERSATION))

        runs.mark_active(place.space, run)
        return store.edit(ref, plan, claim)


def commit(
    place: Place,
    run_id: str,
    session_id: str,
    batch: Sequence[Incoming],
    provider_conversation_id: str | None = None,
    claim: Claim | None = None,
) -> Any:
    """Saves the messages and the provider's id together. A session that is not persistent keeps neither."""
    with transaction.atomic():
        run, session = _locked(place, run_id, session_id)
        if not session.persistent:
            return _keeping_nothing(place, run, {"saved": False, "last_seq": 0}, claim)
        store = store_of(place.space)

        def plan(draft: Draft) -> dict[str, Any]:
            runs.require_open(place.space, run)  # in here, so that a repeat still gets its first answer
            appending.add(store, draft, batch)
            if provider_conversation_id:
                state.change(draft, _raw({PROVIDER_CONVERSATION: provider_conversation_id}))
            return {"saved": True, "last_seq": draft.head.last_seq}

        runs.mark_active(place.space, run)
        return store.edit(runs.ref_to(place.space, run, session_id), plan, claim)


def known(store: Store, head: Head) -> dict[str, Any]:
    """A session's provider, access mode and provider's conversation id, as far as it has them."""
    return {name: msgspec.json.decode(text) for name, text in store.state([Bag(head.id)]).items()}


def _locked(place: Place, run_id: str, session_id: str) -> tuple[Run, Session]:
    run = runs.get(place, run_id, lock=True)
    for session in run.sessions.filter(public_id=scopes.check_value("session_id", session_id)):
        return run, session
    raise not_found("This run has no such session. A session's id works only in its own run.", "session_id")


def _use(place: Place, run: Run) -> None:
    runs.require_open(place.space, run)
    runs.mark_active(place.space, run)


def _keeping_nothing(place: Place, run: Run, answer: dict[str, Any], claim: Claim | None) -> Any:
    def write() -> dict[str, Any]:
        _use(place, run)
        return answer

    return receipts.once(claim, write)


def _begun(context: Context, provider_conversation_id: str | None) -> dict[str, Any]:
    return {"context": context, PROVIDER_CONVERSATION: provider_conversation_id}


def _raw(values: Mapping[str, str]) -> state.Values:
    return {name: msgspec.Raw(msgspec.json.encode(value)) for name, value in values.items()}
