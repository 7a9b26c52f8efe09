from importlib import import_module

from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "conversations.search"

    def ready(self) -> None:
        import_module("conversations.search.erasing")
