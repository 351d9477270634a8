"""What is asked of a model. Everything that differs from one task to another is decided here."""
