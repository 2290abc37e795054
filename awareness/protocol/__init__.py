"""The wire formats and their quirks, shared by the front ends.

A module here turns input into the domain's own types, and results into replies. It takes no
caller, runs no query and calls no workflow.
"""
