"""How hooks and steps reach each other: small files, and detached processes.

Hooks import this at every tool call, so it uses only the cheap parts of the standard library.
"""
