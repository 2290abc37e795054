"""Put our hooks, server and skills into a host's settings, and take them out again."""
