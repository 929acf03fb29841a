"""A move, in its order.

1. `look` inspects the session's terminal, and `guards` finds what limits the client.
2. `dispatch` gives the keeper its `orders`, which start the successor, `resume`.
3. The successor makes its `checks`. A move that can wait has a `rehearsal`, in a `throwaway`.
4. The successor ends the old client, reads the `aftermath`, and goes on to `relaunch`.

`brief` tells the model what was cut, `notice` tells the person, and `headless` adds what a job or a
stream needs.
"""
