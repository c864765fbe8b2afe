"""Carrying the protocol's envelopes over Flower: `link` at a bank, `coordinator` in the middle."""

import os

# Flower reads these when it is imported, and only this package imports it.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
