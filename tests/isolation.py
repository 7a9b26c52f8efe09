"""Loaded before pytest-django, which would otherwise set Django up from the shell's variables."""

import os

for name in list(os.environ):
    if name.startswith(("MEMSPACE_", "DJANGO_")) and not name.startswith("MEMSPACE_TEST_"):
        del os.environ[name]
