"""The coordinator's service: a SuperLink for the members, a ServerApp that conducts each run, and the mail."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn, Self

from flwr.app import Context, RecordDict
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.serverapp import Grid, ServerApp

from ringtrace.crypto.identity import Identity
from ringtrace.errors import RingtraceError
from ringtrace.flower.grid import GridTransport, MemberGrid
from ringtrace.flower.journal import Journal, Order
from ringtrace.flower.limits import MAX_STARTS
from ringtrace.flower.postman import Postman
from ringtrace.flower.superlink import SuperLink
from ringtrace.model.charter import COORDINATOR
from ringtrace.model.run import Exchange
from ringtrace.onboarding import check_party, load_charter, load_identity
from ringtrace.onboarding.tls import SERVER

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.1


class Coordinator:
    """Listens and carries mail while it is entered; `serve` or `carry_out` then conducts runs on the caller's thread.

    `folder` is one made by `ringtrace coordinator init`, with the signed charter in it as charter.json.
    """

    port: int
    grid: MemberGrid

    def __init__(
        self,
        folder: Path,
        host: str = "127.0.0.1",
        port: int = 9092,
        *,
        identity: Identity | None = None,
        gather_seconds: float = 30.0,
        round_seconds: float = 900.0,
        mail_seconds: float = 5.0,
        observer: Callable[[Exchange], None] | None = None,
    ) -> None:
        self.journal = Journal(folder)
        self._folder, self._host, self.port = folder, host, port
        self._identity = identity or load_identity(folder / "keys")
        self._gather_seconds, self._round_seconds, self._mail_seconds = gather_seconds, round_seconds, mail_seconds
        self._observer = observer
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.journal.serving())
            held = self.journal.fact("charter")
            self.charter = load_charter(self._folder / "charter.json", bytes.fromhex(held) if held else None)
            check_party(self.charter, COORDINATOR, self._identity)
            self.grid = MemberGrid(self.charter)
            self.port = stack.enter_context(SuperLink(self.grid, self._host, self.port, self._folder / SERVER)).port
            self.journal.note(
                charter=self.charter.digest().hex(),
                revision=self.charter.revision,
                port=self.port,
                connected=dict.fromkeys(self.charter.names, False),
            )
            stopping = threading.Event()
            attendant = threading.Thread(target=self._attend, args=[stopping], name="postman", daemon=True)
            attendant.start()
            stack.callback(attendant.join)
            stack.callback(stopping.set)
            self._stack = stack.pop_all()
        _log.info("serving revision %d of the charter on %s:%d", self.charter.revision, self._host, self.port)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def serve(self) -> NoReturn:
        """Carry out orders as they come, first any that was cut short when the coordinator last stopped."""
        while True:
            if order := self.journal.next_order():
                self.carry_out(order)
            else:
                time.sleep(_TICK_SECONDS)

    def carry_out(self, order: Order) -> Order:
        """Conduct one run. A run's keys are never stored, so one that was cut short starts over with new ones."""
        # Late, so that members can connect while the protocol's libraries load.
        from ringtrace.runtime.conductor import conduct

        if order.starts >= MAX_STARTS:
            return self._fail(order, f"the coordinator stopped during this run {order.starts} times")
        order = self.journal.update(order, state="running", starts=order.starts + 1, steps=())
        transport = GridTransport(self.grid, self._round_seconds)
        app = ServerApp()

        def note_step(step: str) -> None:
            nonlocal order
            _log.info("run %d: %s", order.number, step)
            order = self.journal.update(order, steps=(*order.steps, step))

        @app.main()
        def main(grid: Grid, context: Context) -> None:
            nonlocal order
            self._gather(grid)
            summary = conduct(
                self.charter, self._identity, order.period, transport, observer=self._observer, on_round=note_step
            )
            absent = {name: transport.failures.get(name, reason) for name, reason in summary.absent.items()}
            order = self.journal.update(order, state="done", summary=summary.model_copy(update={"absent": absent}))
            _log.info("run %d: done, with %d cases and %d members absent", order.number, summary.cases, len(absent))

        try:
            app(self.grid, Context(self.grid.run.run_id, SUPERLINK_NODE_ID, {}, RecordDict(), {}))
        except RingtraceError as error:
            causes = "; ".join(f"{name}: {reason}" for name, reason in transport.failures.items())
            return self._fail(order, f"{error}. Causes: {causes}" if causes else str(error))
        except Exception as error:
            _log.exception("run %d: unexpected error", order.number)
            return self._fail(order, f"unexpected {type(error).__name__}; see the coordinator's log")
        return order

    def _gather(self, grid: Grid) -> None:
        deadline = time.monotonic() + self._gather_seconds
        while len(list(grid.get_node_ids())) < len(self.charter.members) and time.monotonic() < deadline:
            time.sleep(_TICK_SECONDS)

    def _fail(self, order: Order, problem: str) -> Order:
        _log.error("run %d failed: %s", order.number, problem)
        return self.journal.update(order, state="failed", problem=problem)

    def _attend(self, stopping: threading.Event) -> None:
        postman = Postman(self.grid, self.journal, self._mail_seconds)
        known: set[str] = set()
        while not stopping.wait(_TICK_SECONDS):
            try:
                postman.tick()
                if (connected := set(self.grid.connected())) != known:
                    self.journal.note(connected={name: name in connected for name in self.charter.names})
                    for name in sorted(connected ^ known):
                        _log.info("%s %s", name, "is connected" if name in connected else "has gone")
                    known = connected
            except RingtraceError as error:  # The journal's disk is full, say. Banks keep their letters meanwhile.
                _log.error("%s", error)
                stopping.wait(self._mail_seconds)
