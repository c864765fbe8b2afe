"""The rounds of one run, as state machines: bytes in, bytes and events out, and no I/O."""
