"""The calls on one conversation, by section."""

from conversations import api, hot
from conversations.context import Context
from conversations.state import Values
from reference import answers
from reference.answers import Object, Page
from reference.operation import Media, Operation

TURN = [{"role": "user", "content": "Where is my parcel?"}, {"role": "assistant", "content": "At the depot."}]
ROLES = ["system", "developer", "user", "assistant", "tool", "function"]
CHAT_MESSAGE = {
    "type": "object",
    "required": ["role"],
    "properties": {"role": {"enum": ROLES}, "content": {}},
}
CHAT_REQUEST = {
    "type": "object",
    "required": ["messages"],
    "properties": {
        "messages": {"type": "array", "minItems": 1, "items": CHAT_MESSAGE},
        "model": {"type": "string", "description": "Left out, it is the provider's default model."},
        "stream": {"type": "boolean", "description": "Answer with server-sent events."},
    },
}
ANY_ERROR = Media({"*/*": {}})

MESSAGES = {
    "POST messages": Operation(
        "appendMessages",
        "Append messages",
        answers.Appended,
        "All are stored or none is. The first write creates the conversation.",
        body=hot.AppendBody,
        statuses=(201,),
        example={"messages": TURN},
    ),
    "GET context": Operation(
        "getContext",
        "Read the context",
        Media({"application/json": Context, "text/plain": str}),
        "Pinned messages, the summary and the recent turns. An unknown conversation has an empty context.",
    ),
    "GET messages": Operation(
        "listMessages", "Read the log", Page[answers.Entry], "Each message as written."
    ),
    "GET search": Operation(
        "searchMessages",
        "Search the log",
        Page[answers.Hit],
        "The entries that best answer `q`, folded or not, in the log's order.",
        options={
            "q": {"required": True, "description": "The question, or the words to search for."},
            "max_tokens": {"description": "The most tokens that the entries may take together."},
        },
    ),
    "POST summarize": Operation(
        "summarize", "Fold now", answers.Folding, "With nothing new to fold, it changes nothing."
    ),
    "DELETE messages/last": Operation(
        "popMessage",
        "Pop the last message",
        answers.Entry,
        "Its `seq` is used again, and a summary segment that covered it is withdrawn.",
    ),
    "DELETE messages/{seq}": Operation(
        "redactMessage",
        "Redact a message",
        answers.Redacted,
        "Erases its content, and rebuilds each summary segment that was made from it.",
    ),
    "PUT messages/{seq}/pin": Operation(
        "pinMessage",
        "Pin a message",
        answers.Pinned,
        "It stays verbatim through every fold. A tool call and its results are pinned together.",
    ),
    "DELETE messages/{seq}/pin": Operation("unpinMessage", "Unpin a message", answers.Pinned),
}

CONVERSATIONS = {
    "POST conversation": Operation(
        "createConversation",
        "Create a conversation",
        answers.Conversation,
        "A 409 if it exists.",
        body=api.CreateBody,
        statuses=(201,),
    ),
    "GET conversation": Operation("getConversation", "Load a conversation", answers.Conversation),
    "DELETE conversation": Operation("deleteConversation", "Delete a conversation", answers.Deleted),
    "PATCH conversation/state": Operation(
        "patchState",
        "Set state keys",
        answers.Conversation,
        "The body's keys replace the stored ones. `app:` keys are shared within an app, `user:` keys "
        "within an app and a user, and `temp:` keys are never stored.",
        body=Values,
        example={"step": "payment"},
    ),
    "GET state": Operation(
        "getSharedState", "Read shared state", answers.State, "The `app:` and `user:` keys.", scope="part"
    ),
    "POST conversation/end": Operation(
        "endConversation",
        "End a conversation",
        answers.Ended,
        "Clears its copy in Redis and its temporary artifacts. Durable data stays.",
    ),
    "POST conversation/fork": Operation(
        "forkConversation",
        "Fork a conversation",
        answers.Conversation,
        "Nothing after `at_seq` reaches the fork. The key needs `read` too.",
        body=api.ForkBody,
        statuses=(201,),
        example={"scope": {"thread_id": "43"}, "at_seq": 2},
    ),
    "GET conversations": Operation(
        "listConversations",
        "List conversations",
        Page[answers.Conversation],
        "Newest first.",
        scope="part",
        options={"after": {"schema": {"type": "string"}, "description": "Another name for `cursor`."}},
    ),
}

PROXY = {
    "POST openai/chat/completions": Operation(
        "createChatCompletion",
        "Chat through the proxy",
        Media({"application/json": Object, "text/event-stream": {}}),
        "Adds the context, forwards the request with every other field untouched, and records both sides. "
        "Send the new messages or the whole history. The answer, or the error, is the provider's.",
        body=CHAT_REQUEST,
        errors=ANY_ERROR,
        example={"messages": TURN[:1]},
    ),
    "GET openai/models": Operation(
        "listModels",
        "List the provider's models",
        Object,
        "It accepts the query of a chat call, and ignores it.",
        scope="part",
        errors=ANY_ERROR,
    ),
}
