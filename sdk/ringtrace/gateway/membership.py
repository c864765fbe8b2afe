"""The bank's place in a consortium: its keys, its policy and the charter in force."""

from dataclasses import dataclass

from ringtrace.crypto.identity import Identity
from ringtrace.gateway.config import Config
from ringtrace.model.charter import Charter
from ringtrace.onboarding import check_party, load_charter
from ringtrace.store import Store
from ringtrace.store.audit_log import GATEWAY


@dataclass(frozen=True)
class Membership:
    config: Config
    identity: Identity
    store: Store

    def check_charter(self) -> Charter:
        """The charter on disk, if all have signed it, it follows the one in force, and the policy allows it."""
        held = self.store.settings.get("charter")
        charter = load_charter(self.config.charter, bytes.fromhex(held) if held else None)
        check_party(charter, self.config.bank, self.identity)
        self.config.policy.check(charter, self.config.bank)
        return charter

    @property
    def charter(self) -> Charter:
        """The charter in force. The file is read anew, so a new revision takes effect with no restart."""
        with self.store.write():
            charter = self.check_charter()
            digest = charter.digest().hex()
            if self.store.settings.put("charter", digest):
                terms = {"revision": charter.revision, "digest": digest, "members": charter.names}
                self.store.audit.record("charter.adopted", GATEWAY, **terms)
        return charter
