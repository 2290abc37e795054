"""What an agent is told without searching."""
