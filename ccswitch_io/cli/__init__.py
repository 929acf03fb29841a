"""The parsers of `ccswitch`, a module for each group of subcommands. Nothing imports them."""
