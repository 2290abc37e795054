"""Tell other services of changes to tasks, flags and cards, by signed HTTP requests."""
