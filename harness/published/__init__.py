"""Results as papers print them, and checks of whether they can all be right."""
