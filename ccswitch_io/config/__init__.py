"""What the operator has set: `config.toml` and the tokens."""
