"""Schedules, which put tasks on the board at set times."""
