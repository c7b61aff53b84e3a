"""Distillation: new pairs, and a larger model's probabilities for a smaller one to learn from."""
