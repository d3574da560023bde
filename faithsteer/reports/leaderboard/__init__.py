"""Results as ranked tables, one for each evaluation setup."""
