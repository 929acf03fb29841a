"""The command line: `parser` says how a command is declared, and each other module is a group.

A command imports what it needs only when it runs, so that the others start fast.
"""
