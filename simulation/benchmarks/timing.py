"""The clock that every benchmark uses."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "large"]
Rows = list[dict[str, Any]]

RINGTRACE = (sys.executable, "-m", "ringtrace")


def cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def run(*command: object, cwd: Path | None = None) -> float:
    """Run a program to its end. Returns its peak memory in GB, which is never under this process's own."""
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def clocked(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and CPU seconds."""
    started, cpu = time.perf_counter(), cpu_seconds()
    work()
    return time.perf_counter() - started, cpu_seconds() - cpu


class Stopwatch:
    def __init__(self, given: str = "") -> None:
        self.given = given
        self.rows: Rows = []

    @contextmanager
    def timed(self, feature: str, interface: str = "Python", given: str = "") -> Iterator[dict[str, Any]]:
        """Adds a row, to which the block may add more measures."""
        row: dict[str, Any] = {"feature": feature, "interface": interface, "input": given or self.given}
        started, cpu = time.perf_counter(), cpu_seconds()
        yield row
        self.rows.append(row | {"seconds": time.perf_counter() - started, "cpu_seconds": cpu_seconds() - cpu})

    @contextmanager
    def peer(self, name: str) -> Iterator[None]:
        """Times another program at the job of the last row."""
        started = time.perf_counter()
        yield
        self.rows[-1] |= {"peer": name, "peer_seconds": time.perf_counter() - started}

    def command(self, feature: str, *words: object, given: str = "", cwd: Path | None = None) -> None:
        with self.timed(feature, "CLI", given):
            run(*RINGTRACE, *words, cwd=cwd)
