"""The pure core: `decide(state, events) -> actions` and the fold `evolve`.

Nothing here reads a clock, a file or the network. Time and policy arrive as events, and work
leaves as actions, so production, replay and the simulator all run the same code.
"""
