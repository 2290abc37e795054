"""Uploads wait in Postgres, since that is all that web processes and workers share."""
