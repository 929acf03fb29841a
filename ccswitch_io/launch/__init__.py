"""A new session. The `gate` makes its `description`, gets its `admission`, and starts it.

`adoption` takes over a client that was started without the gate.
"""
