"""Celery's command. By itself, it would look for `awareness` in the user's project first."""

from importlib import import_module

from celery.__main__ import main

if __name__ == "__main__":
    import_module("awareness.celery")
    main()
