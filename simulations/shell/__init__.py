"""Stands where `ccswitch_io` does, between the simulated world and the real core."""
