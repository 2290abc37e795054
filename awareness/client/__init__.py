"""All that runs on the user's machine. It imports no Django, and reaches a server only by HTTP."""
