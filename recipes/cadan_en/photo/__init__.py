"""Trains the photo's part of `cadan_en`, on top of its finished text part."""
