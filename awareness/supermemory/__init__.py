"""Supermemory's API, as a dialect over threads, events and cards."""
