"""Runs a model in a process of its own, which is handed images and nothing else."""
