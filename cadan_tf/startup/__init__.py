"""What has to happen before TensorFlow is imported."""
