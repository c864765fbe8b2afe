"""MinHash tokens and the Bloom filters that hold them."""
