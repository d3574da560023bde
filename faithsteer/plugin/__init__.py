"""The patches that add faithsteer to lm-eval."""
