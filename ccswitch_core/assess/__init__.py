"""Questions about the state. The rules ask them, and none of them chooses an action."""
