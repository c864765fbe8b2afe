"""What a party needs before its first run: keys, a card, and a charter that everyone has signed."""

from ringtrace.onboarding.charters import CharterFile, check_party, found, load_charter
from ringtrace.onboarding.keys import create_keys, load_card, load_identity, node_key_path

__all__ = [
    "CharterFile",
    "check_party",
    "create_keys",
    "found",
    "load_card",
    "load_charter",
    "load_identity",
    "node_key_path",
]
