"""A new session. The `gate` makes its `description`, gets its `admission`, and starts it.

The description takes in its `origins` and `surroundings`. `keeping` puts a keeper over it, and
`ending` is what that runs when a client has failed. `restoring` is the gate of a lost session.
`adoption` takes over the `strays`: clients that were started without the gate. `own_login` tells
the launches that are meant for none of ccswitch's accounts.
"""
