"""Where runs are kept: a folder each, and the database."""
