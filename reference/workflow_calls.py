"""The calls on artifacts, chat bindings, key-value memory and runs, by section."""

from reference import answers
from reference.answers import Page
from reference.conversation_calls import TURN
from reference.operation import Media, Operation
from workflows import api

BYTES = Media({"*/*": {"type": "string", "format": "binary"}})
METADATA = {
    "in": "header",
    "schema": {"type": "string"},
    "description": "A JSON object that is kept with this version, and sent back in the same header.",
}
ADDRESS = {"memory_id": {"required": True}}

ARTIFACTS = {
    "PUT artifacts/{name}": Operation(
        "saveArtifact",
        "Save a version",
        answers.Saved,
        "The body is the file, with its own `Content-Type`. Versions count from 0.",
        body=Media({"application/octet-stream": BYTES["*/*"]} | BYTES),
        options={"X-Artifact-Metadata": METADATA},
    ),
    "GET artifacts/{name}": Operation(
        "loadArtifact", "Load a version", BYTES, "The header `X-Artifact-Version` gives its number."
    ),
    "DELETE artifacts/{name}": Operation("deleteArtifact", "Delete every version", answers.Deleted),
    "GET artifacts": Operation(
        "listArtifacts",
        "List artifacts",
        Page[answers.Artifact],
        "The conversation's and its user's, by name.",
        options={"name": {"description": "Only the artifact of this name."}},
    ),
}

BINDINGS = {
    "PUT bindings/{session_id}": Operation(
        "bindChat",
        "Bind a session to a chat",
        answers.Bound,
        body=api.BindingBody,
        scope="partition",
        example={"chat_id": "chat-7", "duration_minutes": 60},
    ),
    "GET bindings/{session_id}": Operation(
        "getBinding",
        "Read and renew a binding",
        answers.Binding,
        "One that has lapsed answers `expired` once, and is then gone.",
        scope="partition",
    ),
    "DELETE bindings/{session_id}": Operation(
        "deleteBinding", "Delete a binding", answers.Unbound, scope="partition"
    ),
}

MEMORY = {
    "PUT memory": Operation(
        "putMemory",
        "Store a value",
        answers.Remembered,
        body=api.MemoryBody,
        scope="partition",
        example={"memory_id": "profile", "key": "plan", "value": "gold", "type": "long_term"},
    ),
    "GET memory": Operation(
        "getMemory",
        "Read a value, or list them",
        answers.Recalled,
        "For the key `*`, `output` is a list of `key`, `value` and `updated_at`. A stored null is found.",
        scope="partition",
        options=ADDRESS
        | {"limit": {"schema": {"type": "integer", "minimum": 1, "maximum": 100, "default": 10}}},
    ),
    "DELETE memory": Operation(
        "deleteMemory",
        "Delete a value, or all of them",
        answers.Forgotten,
        scope="partition",
        options=ADDRESS,
    ),
}

RUNS = {
    "POST runs": Operation(
        "startRun",
        "Start a run",
        answers.Run,
        body=api.RunBody,
        statuses=(201,),
        scope="partition",
        example={"context": {"userId": "ada"}},
    ),
    "GET runs/{run_id}": Operation("getRun", "Load a run", answers.Run, scope="partition"),
    "POST runs/{run_id}/finish": Operation(
        "finishRun",
        "Finish a run",
        answers.Run,
        "Purges its `session` memory and ends its sessions. An idle run finishes by itself.",
        body=api.Body,
        scope="partition",
    ),
    "POST runs/{run_id}/fork": Operation(
        "forkRun",
        "Fork a run",
        answers.Run,
        "The new run's persistent sessions branch from their last commit.",
        body=api.Body,
        statuses=(201,),
        scope="partition",
    ),
    "POST runs/{run_id}/restart": Operation(
        "restartRun",
        "Restart a run",
        answers.Run,
        "Forks it, and finishes the old run.",
        body=api.Body,
        statuses=(201,),
        scope="partition",
    ),
    "POST runs/{run_id}/sessions": Operation(
        "pickSession",
        "Get or make a session",
        answers.Session,
        body=api.SessionBody,
        scope="partition",
        example={"name": "reviewer", "persistent": True},
    ),
    "POST runs/{run_id}/sessions/{session_id}/begin": Operation(
        "beginSession",
        "Begin an invocation",
        answers.Begun,
        "A session that is not persistent begins empty. Once a persistent one is established, another "
        "provider or access mode is a 409. The key needs `read` too.",
        body=api.BeginBody,
        scope="partition",
    ),
    "POST runs/{run_id}/sessions/{session_id}/commit": Operation(
        "commitSession",
        "Save an invocation's turns",
        answers.Committed,
        body=api.CommitBody,
        scope="partition",
        example={"messages": TURN},
    ),
}
