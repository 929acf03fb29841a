"""Brings back the sessions that went with tmux or the machine, by `ccswitch_core.rules.restore`.

`surroundings` notes at each launch what a restore must set up again, and `loss` tells a lost
session from one that was quit. `command` asks for a restore, `reopen` opens its tmux window, and
`restoring` runs in that window and starts the client.
"""
