"""The keeper: the client's parent for as long as the session lasts.

It holds no policy. It runs under `python -I -S` and imports all that it needs at its start, so it
is small, and outlives an upgrade or a removal. For the same reason, what it is told and what it
tells may gain fields, but must keep those that they have.
"""
