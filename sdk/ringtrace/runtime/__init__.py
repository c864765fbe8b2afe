"""Drives the protocol for a bank or the coordinator, and keeps what must last."""
