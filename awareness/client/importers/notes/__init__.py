"""Markdown notes, which become cards and stay in step with their files."""
