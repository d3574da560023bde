"""Records and stored formats."""
