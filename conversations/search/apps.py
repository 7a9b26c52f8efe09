import os
from importlib import import_module

from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "conversations.search"

    def ready(self) -> None:
        # numpy would start a thread and a buffer for each core, in each worker, and search uses none.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        import_module("conversations.search.erasing")
