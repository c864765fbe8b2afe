"""Messages as bytes: typed fields, padding, encryption and signatures."""
