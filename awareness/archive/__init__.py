"""The export archive: its format, writing one, and taking records in."""
