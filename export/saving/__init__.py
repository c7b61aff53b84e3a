"""A model with its tokenizer and guards, written as a SavedModel."""
