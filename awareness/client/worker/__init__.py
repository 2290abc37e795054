"""`awareness work`: take tasks from the board, and run an agent on each."""
