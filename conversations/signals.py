from django.dispatch import Signal

# Sent with `space`, `key` and `delay` (seconds) after the commit that gave a worker something to do.
fold_due = Signal()

# Sent with `ref` when a caller ends a conversation. There may be files at its scope though it never began.
conversation_ended = Signal()

# Sent with `space` and `heads`, inside the database transaction that deletes them. `ended` is true for
# those that go only because they ended in the `redis` store.
conversations_deleted = Signal()

# Sent with `ref` when a caller deletes a conversation that is not there, for the files at its scope.
scope_deleted = Signal()

# Sent with `space`, `head`, `from_seq` and `to_seq` under the lock of the edit that pops or redacts them.
messages_erased = Signal()
