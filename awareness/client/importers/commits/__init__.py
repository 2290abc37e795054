"""A repository's commits, which become events."""
