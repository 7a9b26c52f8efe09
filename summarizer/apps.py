from importlib import import_module

from django.apps import AppConfig


class SummarizerConfig(AppConfig):
    name = "summarizer"

    def ready(self) -> None:
        import_module("config.celery")
        import_module("summarizer.nudges")
