"""What ccswitch keeps on disk."""
