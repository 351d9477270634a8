"""Benchmarks: their definitions, their files on disk and their ground truth."""
