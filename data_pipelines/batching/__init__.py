"""From records to the batches that a model reads."""
