"""What tells an operator how Memspace is doing: health, metrics, request logs and `doctor`."""
