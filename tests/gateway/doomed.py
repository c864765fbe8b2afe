"""Answers requests from a pipe as a gateway would, and kills its own process at a chosen moment."""

import os
import signal
import sys
from multiprocessing.connection import Connection

from sqlalchemy import event

from ringtrace.gateway import Gateway


def answer_until_killed(config, pipe, fatal_round, moment):
    gateway = Gateway.open(config)

    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    def die_on_last_write(_connection, _cursor, statement, parameters, *_):
        if statement.startswith("INSERT INTO audit") and "run.completed" in str(parameters):
            die()

    with gateway.store.read() as db:
        if moment == "while storing":
            event.listen(db.engine, "after_cursor_execute", die_on_last_write)
    for number in range(1, fatal_round + 1):
        reply = gateway.handle(pipe.recv_bytes())
        if number == fatal_round:
            die()
        pipe.send_bytes(reply)


if __name__ == "__main__":
    answer_until_killed(sys.argv[1], Connection(int(sys.argv[2])), int(sys.argv[3]), sys.argv[4])
