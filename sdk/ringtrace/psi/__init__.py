"""Private set intersection between two banks, on digests first."""
