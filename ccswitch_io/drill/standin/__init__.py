"""A stand-in for the API, with accounts that fill up and a model that follows a script."""
