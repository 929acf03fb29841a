"""What the client's hooks and status line run.

This runs on every tool call of every session, under `python -I -S`, so it imports no third-party
package and next to nothing of the standard library. It reads and writes files, and leaves every
choice to `ccswitch_core.hook_rules`.
"""
