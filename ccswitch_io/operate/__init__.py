"""What the operator does: accounts, steering, restores, set-up, `doctor` and the way out."""
