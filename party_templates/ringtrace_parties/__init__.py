"""Working party plugins for a bank to use or copy."""
