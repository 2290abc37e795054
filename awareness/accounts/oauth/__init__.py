"""OAuth for MCP clients, on django-oauth-toolkit, which keeps the clients, codes and tokens.

What a person approves is a grant. It is a row of `ApiKey` that has no secret of its own, so it has
a key's limits and ends in every way that a key does. Its id is the family of its refresh tokens.
"""
