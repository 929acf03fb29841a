"""What ccswitch itself writes to disk."""
