"""Apply today's rules of redaction to what was stored before."""
