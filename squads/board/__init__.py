"""Tasks, their moves and the log. `transitions.py` has the table of statuses."""
