"""What happened: record, list and delete events."""
