"""A move, in its order: `look` at the terminal, `dispatch` the order, and `resume` in its place.

The successor makes its `checks` before the kill, and a move that can wait has a `rehearsal` too.
At a prompt, `prompts` stops that first. After it, it reads the `aftermath` and goes on to
`relaunch`, as does a lost session in the window from `reopen`. `keys` and `brief` carry over what
the person typed and what the model was doing, `guards` what limited it, and `notice` says what was
lost.
"""
