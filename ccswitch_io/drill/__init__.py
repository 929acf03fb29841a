"""Drills: the real client in a private tmux server, against a stand-in for the API."""
