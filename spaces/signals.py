from django.dispatch import Signal

# Sent with `space` before any is saved, new or not. A receiver refuses its settings by raising ApiError.
space_validating = Signal()

# Sent with `space` (unsaved) and `old` before settings are saved. A receiver refuses the change by raising
# ApiError. If a field in `services.LAYOUT` differs, the space is frozen: no call is under way in it.
space_changing = Signal()

# Sent with `space` and `old`, still frozen, once no receiver has refused: the moment to move data.
# `keep_frozen()` must be called every few seconds by a receiver that takes longer.
space_moving = Signal()

# Sent with `space` and `old` after the new settings are saved.
space_changed = Signal()

# Sent with `space` and `keep_frozen` before a frozen space is deleted, for what no cascade reaches.
space_deleting = Signal()
