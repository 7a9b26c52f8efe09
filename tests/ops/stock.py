"""Gives a user some of everything that a space can hold, with their name in every value."""

from tests.support.space import assistant, ok, unique, user

SETTINGS = {
    "scope": ["app_name", "session_id"],
    "partition_key": "tenant_id",
    "window_size": 4,
    "summary_tokens": 60,
}
ODD = (
    '{"role":"user","z":null,"a":123456789012345678901234567890,"f":1.0e2,'
    '"content":"nul \\u0000, \\u00e9 é, \u2028, \\"quoted\\"\\n"}'
)


def stock(space, name):
    """Returns the user's main conversation, and the path of their run."""
    chat = space.at(session_id=f"chat-{name}", user_id=name)

    def write(method, path, to=chat, headers=None, **options):
        return ok(
            to.request(method, path, headers={"Idempotency-Key": unique()} | (headers or {}), **options)
        )

    write("POST", "/messages", json={"messages": [{"role": "system", "content": f"Help {name}."}]})
    for turn in range(1, 17):
        said = [user(f"I am {name}. Where is order ZX{turn}00?"), assistant(f"{name}, it left depot {turn}.")]
        write("POST", "/messages", json={"messages": said, "state": {"turn": [name, turn]}})
        if turn % 4 == 0:
            chat.context(wait=60)
    write("POST", "/messages", content=f'{{"messages":[{ODD}]}}'.encode())
    write("PATCH", "/conversation/state", json={"user:name": name, "app:theme": "dark"})
    write("PUT", "/messages/4/pin")
    write("DELETE", "/messages/6")
    write("POST", "/conversation/fork", json={"scope": {"session_id": f"fork-{name}"}, "at_seq": 20})
    assert ok(chat.get("/search", params={"q": name}))["data"]

    rewound = chat.at(session_id=f"rewound-{name}")
    events = [
        {"author": "user", "invocation_id": n, "content": {"role": "user", "parts": [{"text": name}]}}
        for n in "ab"
    ]
    rewound.append(
        *events, {"author": "user", "invocation_id": "c", "actions": {"rewind_before_invocation_id": "b"}}
    )
    # A conversation of nobody's, whose receipt holds the user's state.
    anyones = space.at(session_id="anyones")
    anyones.append(user("Hello"))
    write("PATCH", "/conversation/state", to=anyones.at(user_id=name), json={"user:seen": name})

    for to, artifact in (
        (chat, "notes.txt"),
        (chat, "notes.txt"),
        (chat, "user:cv"),
        (chat.at(session_id=name), "alone"),
    ):
        write(
            "PUT",
            f"/artifacts/{artifact}",
            to,
            {"Content-Type": "text/plain"},
            content=f"{name} {unique()}".encode(),
        )

    own = chat.at(app_name=None, session_id=None)
    run = "/runs/" + write("POST", "/runs", own, json={"context": {"who": name}})["id"]
    session = (
        f"{run}/sessions/"
        + write("POST", f"{run}/sessions", own, json={"name": name, "persistent": True})["id"]
    )
    write("POST", f"{session}/begin", own, json={"provider": "openai", "access_mode": "api"})
    write("POST", f"{session}/commit", own, json={"messages": [user(name)], "provider_conversation_id": name})
    entry = {"memory_id": name, "key": name, "value": name}
    write("PUT", "/memory", own, json=entry | {"type": "long_term"})
    write("PUT", "/memory", own.at(user_id=None), json=entry | {"run_id": run.removeprefix("/runs/")})
    write("PUT", f"/bindings/{name}", own, json={"chat_id": name})
    for each in chat, chat.at(session_id=f"fork-{name}"):
        assert not each.context(wait=60)["fold_pending"]
    return chat, run
