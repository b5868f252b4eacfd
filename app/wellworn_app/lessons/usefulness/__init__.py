"""Whether advice helps: effects, staleness and lift. Pure functions."""
