"""Asking an export, in this process or behind a URL."""
