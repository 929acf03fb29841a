"""`ccswitch uninstall`: the way out."""
