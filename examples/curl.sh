#!/bin/sh
# Saves a turn, reads the context back, and chats through the proxy. The key needs read, write and proxy.
set -eu
space="${MEMSPACE_URL:-http://127.0.0.1:8000}/api/v1/spaces/$MEMSPACE_SPACE"
scope="flow_id=support&thread_id=42"

call() {
    path=$1
    shift
    curl --silent --show-error --fail-with-body -H "Authorization: Bearer $MEMSPACE_API_KEY" "$space/$path" "$@"
    echo
}

# With an idempotency key, running this twice stores the turn once.
call "messages?$scope" -H "Idempotency-Key: example-first-turn" --json '{"messages": [
    {"role": "user", "content": "My order number is A-1042."},
    {"role": "assistant", "content": "Thank you. How can I help with it?"}
]}'

# What to send to a model: as messages, or as text for a prompt.
call "context?$scope"
call "context?$scope&format=text&max_tokens=2000"

# Or let Memspace call the space's provider, and record both sides.
call "openai/chat/completions?$scope" --no-buffer --json '{
    "stream": true,
    "messages": [{"role": "user", "content": "What is my order number?"}]
}'
