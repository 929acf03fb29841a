"""The clock, files and other programs, as every layer above needs them.

Hooks import `clock`, `files` and `objects`, so those three load no costly module.
"""
