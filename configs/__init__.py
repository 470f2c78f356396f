"""The training configs that `trio-train` knows by name."""
