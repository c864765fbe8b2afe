"""One bank's local work on a Parquet ledger that stays on disk: checking it, and finding its legs, links and sets."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scale import write_ledger
from timing import Rows, Size, Stopwatch, run

_PREVIEW = """
import sys
from ringtrace.model.parameters import Parameters
from ringtrace.runtime.participant import preview
from ringtrace_parties.files import FileParty
from ringtrace_sim.generator import Economy
from ringtrace_sim.network import LocalNetwork
party = FileParty(bank="large", path=sys.argv[1])
charter = LocalNetwork({"large": party, "small": party}, Parameters()).charter
preview(charter, "large", party, Economy().period)
"""


def measure(size: Size, seed: int) -> Rows:
    watch = Stopwatch()
    for payments in (100_000, 1_000_000) if size == "small" else (10_000_000, 100_000_000):
        with TemporaryDirectory() as name:
            ledger = Path(name, "ledger.parquet")
            write_ledger(ledger, payments=payments, seed=seed, banks={"large": 30, "small": 1}, non_members={})
            with watch.timed("one bank's discovery", given=f"{payments:,} payments, nearly all its own") as row:
                row["peak_gb"] = run(sys.executable, "-c", _PREVIEW, ledger)
    return watch.rows
