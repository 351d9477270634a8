"""Reads files as people really save them: folders, archives, masks and tables."""
