"""Start runners by forking one interpreter that has imported Qiskit, which saves a second for each."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace


class Nursery:
    """`start` stands in for ``subprocess.Popen``, as `processes` calls it."""

    def __init__(self, environment):
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            self._server = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env=environment)

    def start(self, command, *, stderr, cwd, env, **_):
        (their_input, stdin), (stdout, their_output) = os.pipe(), os.pipe()
        pid = self._ask([command[-1], cwd, env], [their_input, their_output, stderr.fileno()])
        os.close(their_input)
        os.close(their_output)
        return SimpleNamespace(
            pid=pid,
            stdin=os.fdopen(stdin, "wb"),
            stdout=os.fdopen(stdout, "rb"),
            terminate=lambda: os.kill(pid, signal.SIGTERM),
            wait=lambda: self._ask(pid, []),
        )

    def close(self):
        self._socket.close()
        self._server.wait()

    def _ask(self, request, streams):
        with self._lock:
            socket.send_fds(self._socket, [json.dumps(request).encode() + b"\n"], streams)
            return int(self._socket.recv(64))


def _serve():
    """Return, in each fork, the code to run."""
    import pytest_qomino._plugin.mutation.keeper
    import pytest_qomino._plugin.mutation.runner  # noqa: F401

    with contextlib.closing(socket.socket(fileno=os.dup(0))) as leader:
        while True:
            text, streams, *_ = socket.recv_fds(leader, 4096, 3)
            if not text:
                os._exit(0)
            while not text.endswith(b"\n"):
                text += leader.recv(4096)
            if not streams:
                pid, _ = os.waitpid(json.loads(text), 0)
            elif (pid := os.fork()) == 0:
                code, folder, environment = json.loads(text)
                os.setsid()
                os.chdir(folder)
                os.environ.clear()
                os.environ.update(environment)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                    os.close(stream)
                return code
            for stream in streams:
                os.close(stream)
            leader.send(b"%d" % pid)


if __name__ == "__main__":
    exec(_serve(), {})
