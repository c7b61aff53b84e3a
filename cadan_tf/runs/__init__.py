"""A trained model on disk, with its settings."""
