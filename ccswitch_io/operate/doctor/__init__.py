"""`ccswitch doctor`: checks that only read. Each finding names its fix."""
