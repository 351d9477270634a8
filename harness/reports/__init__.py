"""A folder of tables, text and figures for a paper, which anyone can check."""
