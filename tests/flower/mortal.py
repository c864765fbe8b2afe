"""A party's process that gets SIGKILL in the round that a file named `fuse` in its folder gives."""

import os
import signal
import sys
from pathlib import Path

from ringtrace_sim.flower_party import main


def fused(method, fuse):
    def call(self, request):
        if not fuse.exists():
            return method(self, request)
        moment, rounds = fuse.read_text().split()
        if rounds != "1":
            fuse.write_text(f"{moment} {int(rounds) - 1}")
            return method(self, request)
        if moment == "after":
            method(self, request)
        fuse.unlink()
        return os.kill(os.getpid(), signal.SIGKILL)

    return call


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    if name == "coordinator":
        from ringtrace.flower.grid import GridTransport

        GridTransport.exchange = fused(GridTransport.exchange, Path(folder, "fuse"))
    else:
        from ringtrace.gateway import Gateway

        Gateway.handle = fused(Gateway.handle, Path(folder, "fuse"))
    main(name, folder)
