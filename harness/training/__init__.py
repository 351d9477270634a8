"""Trains a PyTorch submission by a recipe, and leaves a checkpoint that `eval` finds."""
