"""The search index in Postgres. All of search's SQL is here, and none of its arithmetic."""
