"""From a view to the numbers that a network reads."""
