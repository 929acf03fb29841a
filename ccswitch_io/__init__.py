"""The I/O shell: it observes the world, asks the core, writes the log, and acts."""

__version__ = "0.2.0"
