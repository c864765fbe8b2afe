"""A gateway that answers requests from a pipe, and kills its own process at a chosen moment of the last round."""

import os
import signal
import sys
from multiprocessing.connection import Connection

from sqlalchemy import Engine, event

from ringtrace.gateway import Gateway


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def die_after_the_last_write(_connection, _cursor, statement, parameters, *_):
    if statement.startswith("INSERT INTO audit") and "run.completed" in str(parameters):
        die()


if __name__ == "__main__":
    config, descriptor, moment = sys.argv[1:]
    if moment == "while storing":
        event.listen(Engine, "after_cursor_execute", die_after_the_last_write)
    gateway, pipe = Gateway.open(config, on_result=die), Connection(int(descriptor))
    while True:
        pipe.send_bytes(gateway.handle(pipe.recv_bytes()))
