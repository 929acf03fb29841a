"""`ccswitch demo`."""
