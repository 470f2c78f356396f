"""`trio-fit`: the models behind `win_probability` and reading."""
