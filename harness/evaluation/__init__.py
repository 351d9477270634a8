"""From a submission to stored per-image scores."""
