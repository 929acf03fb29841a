"""The clock, files and other programs, as every layer above needs them."""
