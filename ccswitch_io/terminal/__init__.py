"""A session's terminal, and whether someone is typing at it. This uses only the standard library.

The hooks keep track of `keys`, and `screen` reads the input box. A move asks `person` what those
add up to. `device` sets the terminal's modes and its foreground.
"""
