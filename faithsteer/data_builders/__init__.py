"""Sources, splits, rules, editors and the store of built data sets."""
