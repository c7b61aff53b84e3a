"""Word vectors, from a file, from the hub or trained here."""
