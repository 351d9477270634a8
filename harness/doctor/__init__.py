"""`harness doctor`: whether this machine can give right results."""
