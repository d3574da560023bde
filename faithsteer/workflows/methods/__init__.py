"""Extraction methods, which compute steering directions from a built data set."""
