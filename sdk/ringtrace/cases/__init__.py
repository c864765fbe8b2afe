"""A bank's part of a ring as a scored case, and its exports."""
