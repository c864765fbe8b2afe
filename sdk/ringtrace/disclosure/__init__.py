"""Asking another bank about a shared case, and answering only what two people have agreed to."""

from ringtrace.disclosure.desk import Desk
from ringtrace.disclosure.parts import LEGAL_BASES, Part
from ringtrace.disclosure.register import Register, Request, State

__all__ = ["LEGAL_BASES", "Desk", "Part", "Register", "Request", "State"]
