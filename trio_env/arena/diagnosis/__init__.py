"""Finding the kinds of decision that cost an agent its games."""
