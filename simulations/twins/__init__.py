"""Two real clients do the same things, one under ccswitch and pressure. They must end up alike."""
