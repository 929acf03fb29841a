"""A new session. The `gate` makes its `description`, gets its `admission`, and starts it.

`keeping` puts a keeper over it, and `ending` is what that runs when a client has failed.
`adoption` takes over the `strays`: clients that were started without the gate.
"""
