"""Spreads training and evaluation over the local GPUs or a Slurm cluster."""
