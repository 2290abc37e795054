from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "awareness.core"

    def ready(self) -> None:
        # Loaded here, not in awareness/__init__.py, so that client commands start quickly.
        import_module("awareness.celery")
        import_module("awareness.core.lookups")
