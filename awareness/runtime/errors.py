class CommandError(Exception):
    """A command cannot go on. The message is one line, and says what to do."""
