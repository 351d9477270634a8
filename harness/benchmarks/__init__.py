"""Benchmarks: a task on fixed splits of a data set, how they get here, and which images repeat."""
