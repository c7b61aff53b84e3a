"""Version folders, and the model card."""
