"""What the commands that only look print. Nothing here writes state or makes a request."""
