"""`ccswitch init`: from an empty home to a tick that runs every minute."""
