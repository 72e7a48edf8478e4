"""The clinic's real server in a process of its own, forked from one that has done the imports."""

import argparse
import multiprocessing
import os
import re
import signal
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import count

from sqlalchemy import Engine, event

from cervix_models.cli import _clinic_mode
from cervix_models.clinic import rules
from cervix_models.clinic.store import Store
from cervix_models.clinic.web import camp
from tests.clinic.staff import clinic_screener

PRELOADED = [
    "pytest",
    __name__,
    "tests.clinic.warming",
    "uvicorn.protocols.http.auto",
    "anyio._backends._asyncio",
]


def options(folder, *arguments, host="127.0.0.1", port=0):
    parser = argparse.ArgumentParser()
    _clinic_mode.add_options(parser)
    known = argparse.Namespace(host=host, port=port, no_browser=True)
    return parser.parse_args(["--clinic", str(folder), *map(str, arguments)], known)


@contextmanager
def served(folder, *arguments, acid_seconds=0, crash=None):
    """Yields the server's address and its process."""
    with _forked(partial(_clinic_mode.serve, options(folder, *arguments)), acid_seconds, crash) as (said, process):
        yield said.split()[-1], process


@contextmanager
def camp_served(folder, host="127.0.0.1", port=0, acid_seconds=0):
    """As `cervix clinic start` serves it. Yields the addresses of the clinic and of its set-up page."""
    with _forked(partial(_run_camp, folder, host, port), acid_seconds, None) as (said, _):
        yield said.split()[-1], re.search(r"http://\S+", said)[0]


@contextmanager
def _forked(serve, acid_seconds, crash):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(serve, theirs, acid_seconds, crash))
    process.start()
    theirs.close()
    try:
        with open(ours.fileno(), closefd=False) as output:
            said = ""
            while "is open at" not in said:
                said += next(output)
            yield said, process
    finally:
        process.kill()
        process.join()
        ours.close()


def _run_camp(folder, host, port, screener):
    camp.run(Store(folder), screener, host, port, open_browser=False)


def _serve(serve, pipe, acid_seconds, crash):
    os.dup2(pipe.fileno(), sys.stdout.fileno())
    rules.ACID_WAIT = timedelta(seconds=acid_seconds)
    if crash:
        _crash_while_saving(*crash)
    serve(clinic_screener())


def _crash_while_saving(moment, delay):
    """SIGKILL this process `delay` seconds after its `moment`th write, file sync or commit of a write."""
    moments, fsync = count(), os.fsync

    def tick():
        if next(moments) == moment:
            kill = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
            kill.start() if delay else kill.run()

    def synced(descriptor):
        if threading.current_thread() is not threading.main_thread():  # not while starting up
            tick()
        fsync(descriptor)

    def executed(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE")):
            connection.info["wrote"] = True
            tick()

    os.fsync = synced
    event.listen(Engine, "after_cursor_execute", executed)
    event.listen(Engine, "commit", lambda connection: connection.info.pop("wrote", False) and tick())
