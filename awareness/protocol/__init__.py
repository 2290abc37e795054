"""The Awareness wire formats and their quirks, shared by the REST and MCP front ends."""
