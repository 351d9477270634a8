"""The code of the process in which a model runs. It is handed images, and returns the outputs.

It may run in the user's own environment, from Python 3.8 and torch 1.13 on. So it imports nothing
of the harness, needs only NumPy, and imports torch only for a network.
"""
