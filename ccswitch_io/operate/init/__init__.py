"""An older name."""
