"""An explanation, and its pictures."""
