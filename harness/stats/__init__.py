"""Intervals, tests and ranks, as pure functions on arrays."""
