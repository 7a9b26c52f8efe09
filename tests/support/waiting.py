import time


def eventually(check, timeout=60, interval=0.05):
    """Call `check` until it returns something true, and return that. A failed assertion means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {timeout} seconds"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)
