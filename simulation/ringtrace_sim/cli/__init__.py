"""Commands that simulate and evaluate a consortium."""
