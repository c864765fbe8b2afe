"""Keys and keyed functions, all from the `cryptography` package."""
