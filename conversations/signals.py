from django.dispatch import Signal

# Sent with `space`, `key` and `delay` (seconds) after the commit that gave a worker something to do.
fold_due = Signal()

# Sent with `space` and `head` when a conversation has ended.
conversation_ended = Signal()

# Sent with `space` and `heads`, inside the database transaction that deletes them.
conversations_deleted = Signal()

# Sent with `space`, `head`, `from_seq` and `to_seq` under the lock of the edit that pops or redacts them.
messages_erased = Signal()
