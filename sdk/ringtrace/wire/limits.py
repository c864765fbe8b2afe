"""Bounds on everything that another party controls. Each lies well above real use."""

MAX_BUNDLE_BYTES = 1 << 30  # all that one party sends or receives in one round
MAX_ENVELOPES = 64  # in one bundle: one for each peer, and one for the coordinator
MAX_ALIGN_ROUNDS = 8  # three levels of question and answer, then each side's labels
MAX_ALIGNED_ACCOUNTS = 50_000_000  # that one bank lists for one peer
MAX_QUERIES = 1 << 40  # tokens in one run, as announced for sizing filters
MAX_SETS = 20_000_000  # that one bank sends to the screen
MAX_PATHS = 20_000_000  # that one bank sends for confirmation, per side
MAX_LINKS = 20_000_000  # that one bank sends to the trace
MAX_CASES = 1_000_000  # at one bank, in one run
