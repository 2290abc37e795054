"""Tasks, moves and schedules as clients send and read them."""
