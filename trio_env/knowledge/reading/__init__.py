"""Reading: what the other players' choices hint at, as weights on the copies in their hands."""
