"""What events add up to. `evolve` calls these, and none of them judges."""
