"""Git, as the client runs it on the user's machine."""
