"""A new session.

The `gate` makes its `description`, finds its pool in its `origins`, gets its `admission`, and has
`keeping` put a keeper over it. `own_login` tells the launches that are meant for none of ccswitch's
accounts. `adoption` takes over the `strays`, which are clients that were started without the gate.
"""
