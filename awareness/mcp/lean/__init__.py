"""The lean tools: the same operations as the full ones, in few tokens and plain text."""
