"""`ccswitch watch`, and the parts of its screen."""
