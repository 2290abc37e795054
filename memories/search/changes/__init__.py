"""Guess from their words whether a later text changes what an earlier one says. English only."""
