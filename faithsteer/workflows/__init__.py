"""The workflows behind the commands and the top-level API."""
