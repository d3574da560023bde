"""Reports: their format-independent content, the builders of that content, and the renderers."""
