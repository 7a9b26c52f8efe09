from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


def void_cache(**kwargs: Any) -> None:
    """Each start migrates, and the database may have changed since Redis last heard of it."""
    if "cacheswitch" in kwargs.get("apps", apps).all_models["conversations"]:
        import_module("conversations.stores.switch").new_generation()


class ConversationsConfig(AppConfig):
    name = "conversations"

    def ready(self) -> None:
        import_module("conversations.moving")
        post_migrate.connect(void_cache, sender=self)
