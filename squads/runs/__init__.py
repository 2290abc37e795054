"""What workers report of their runs and of themselves, and the account that is made of it."""
