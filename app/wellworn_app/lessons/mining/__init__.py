"""What sessions show with no model: fixes, usual commands and names. Pure functions."""
