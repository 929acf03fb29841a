"""What the commands that only look print. They make no request, and take no step."""
