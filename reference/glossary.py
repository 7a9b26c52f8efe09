"""What each parameter and field means. A name has one meaning, unless a record's name is put before it."""

from conversations import hot
from reference.operation import Json
from workflows import bindings

TEXT = {"type": "string"}
SEQ = {"type": "integer", "minimum": 0}

OPTION_TYPES: dict[str, Json] = {
    "after": SEQ,
    "all_partitions": {"type": "boolean", "default": False},
    "before": SEQ,
    "duration_minutes": {"type": "number", "exclusiveMinimum": 0, "maximum": bindings.MOST_MINUTES},
    "format": {"type": "string", "enum": ["json", "text"], "default": "json"},
    "include": {"type": "string", "enum": ["state"]},
    "key": TEXT | {"default": "*"},
    "limit": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100},
    "max_tokens": {"type": "integer", "minimum": 1, "maximum": 2**31 - 1},
    "order": {"type": "string", "enum": ["asc", "desc"], "default": "asc"},
    "type": {"type": "string", "enum": ["session", "long_term"], "default": "session"},
    "version": SEQ,
    "wait": {"type": "number", "minimum": 0, "maximum": hot.LONGEST_WAIT},
}

SCOPES = {
    "whole": "The space's scope parameters, and its partition key if it has one, as query parameters.",
    "part": "The partition key, if the space has one, and any of its scope parameters, as query parameters.",
    "partition": "The partition key, if the space has one, as a query parameter.",
}

MEANINGS = {
    # Addresses and options
    "after": "Only messages after this `seq`.",
    "all_partitions": "Look past the partition. For admin keys only.",
    "before": "Only messages before this `seq`.",
    "cursor": "The `next_cursor` of the page before.",
    "default_value": "JSON to answer with if nothing is stored.",
    "format": "`text` answers with plain text for a prompt.",
    "Idempotency-Key": "For a day, a repeat gets the first answer again, or a 409 if the request differs.",
    "include": "`state` adds each conversation's state.",
    "limit": "The most items in a page.",
    "max_tokens": "A hard cap on the context. Old turns go, then old segments, then the last turn is cut.",
    "order": "`desc` gives the newest first.",
    "q": "Adds the older messages that best answer this question to the context.",
    "user_id": "The owner of what the call creates. A later call that names another user is a 403.",
    "version": "By default, the newest.",
    "wait": "Seconds to wait for pending folds.",
    # Conversations
    "at_seq": "The last message that the fork gets. By default, all.",
    "create": "If false, an unknown conversation is a 404.",
    "depth": "How often the summary's text was summarized again.",
    "expected_last_seq": "A 409 unless the log ends at this `seq`.",
    "facts": "Exact values from the folded messages, such as ids and amounts.",
    "fold_error": "Why the last fold failed.",
    "fold_pending": "Whether a worker is about to change the context.",
    "folded_seq": "The last message that the summary covers.",
    "ForkBody.scope": "The parameters in which the fork's scope differs.",
    "match": "False for a neighbour that is there to make a match readable.",
    "messages": "OpenAI Chat, OpenAI Responses or Anthropic messages, or ADK events, kept as written.",
    "Context.messages": "Ready to send to the model: pinned messages, the summary and the recent turns.",
    "Context.pinned": "The `seq` of each pinned message.",
    "omitted": "Each stored message that is neither verbatim nor covered by the summary, with the reason.",
    "rank": "1 is the best.",
    "recalled": "The `seq` of each message that `q` added.",
    "recent": "The messages that are verbatim.",
    "request": "The input of a turn that is folded in part. It is repeated after the summary.",
    "seq": "A message's number in its conversation, from 1.",
    "state": "Keys with JSON values. `app:` and `user:` keys are shared, and `temp:` keys are not stored.",
    # Workflows
    "duration_minutes": "How long the binding lasts after its last use.",
    "invocation": "Makes the session local to one subroutine call.",
    "key": "The value's name. In a read or a delete, `*` is all of them.",
    "memory_id": "The memory's name. A `{{run.NAME}}` in it is filled from the run's context.",
    "merge": "Merge objects deeply into the stored value. Arrays are replaced.",
    "persistent": "Whether the session keeps its turns from one invocation to the next.",
    "provider_conversation_id": "The id of the conversation at the provider, if it keeps one.",
    "run_id": "The run's id.",
    "ttl_seconds": "Seconds until the value is removed.",
    "type": "`session` memory needs `run_id`, and goes when that run finishes.",
    # Cleanup
    "all": "Confirms that an empty filter is meant.",
    "dry_run": "Count, and change nothing.",
    "ErasureBody.user_id": "The user to erase.",
    "idle_for": "Only what has had no write for this many seconds.",
    "Job.id": "A dry run makes no job, and has only the counts.",
    "SelectionBody.scope": "Any part of a scope.",
    "SelectionBody.user_id": "Only what this user owns.",
    "spaces_without_users": "Spaces with conversations that name no user, which an erasure cannot select.",
    # Administration
    "api_key": "Encrypted at rest, and never shown again.",
    "artifact_store": "Where artifacts are kept. `memory` is temporary; `gcs` needs a bucket and an account.",
    "base_url": "An OpenAI-compatible endpoint.",
    "gcs_service_account": "The account's JSON key. Encrypted at rest, and never shown again.",
    "idle_ttl": "Seconds after its last write until a conversation is removed.",
    "input_tokens": "The most tokens of messages that go to the model in one fold.",
    "is_default": "Whether spaces that name no provider use this one.",
    "Key.partition": "The one value of the partition key that this key may use.",
    "partition_key": "A parameter, such as `tenant_id`, that walls off all data in the space.",
    "permissions": "`read`, `write`, `delete`, `proxy`, `metrics`, `admin`, and labels of your own.",
    "prompt": "Instructions for the summarizer.",
    "recursive": "If false, segments past the summary's budget leave the context.",
    "required_permissions": "Labels that a key must hold, all of them.",
    "Space.flow": "Bound to a flow, the space serves that flow's agents and no other's.",
    "Space.model": "The summarizer's model. By default, the provider's.",
    "Space.provider": "By default, the default provider. With none, the built-in summarizer folds.",
    "Space.scope": "The query parameters that pick a conversation.",
    "store": "`postgres` is the database alone. With `both`, Redis serves reads.",
    "summarize": "If false, the context is the newest window.",
    "summary_tokens": "The budget of the whole summary.",
    "timeout": "Seconds that a fold waits for the model.",
    "token_ceiling": "On the `turns` basis, a second window in tokens.",
    "token_parameter": "The name under which the provider takes a cap on a summary's length.",
    "trigger": "A fold is due at this fraction of the window: above 0, and at most 1.",
    "trigger_message": "A note that is placed where a fold happened.",
    "window_size": "The most that stays verbatim, in turns or tokens.",
    # Errors
    "code": "Stable, for programs.",
    "param": "The parameter or field at fault.",
    "Problem.message": "The cause and the cure, for people.",
}


def meaning(name: str, record: str = "") -> str:
    record = record.removeprefix("New").removesuffix("Change")
    return MEANINGS.get(f"{record}.{name}") or MEANINGS.get(name, "")
