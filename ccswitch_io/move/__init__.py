"""A move, in its order: `look` at the terminal, `dispatch` the order, and `resume` in its place.

`keys` and `brief` carry over what the person typed and what the model was doing.
"""
