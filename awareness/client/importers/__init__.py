"""Each reads one kind of file into records for the server, a record at a time."""
