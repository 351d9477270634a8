"""Tells predictions that are being misread from those of a model that is merely bad.

The sign is always the same: another reading of the same numbers fits the truth clearly better. The
harness never adopts that reading by itself, since choosing it by the truth would be cheating.
"""
