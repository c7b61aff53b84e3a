"""The server: its protocols, its batching and its page."""
