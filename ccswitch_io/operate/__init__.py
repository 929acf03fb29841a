"""What the operator does: accounts, steering, the service, `doctor` and `init`."""
