"""Runs a program in a pseudo-terminal, and types at it as a person does."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from contextlib import suppress

from tests.integration.hosts.pi import PATIENCE

ENTER, ESCAPE = "\r", "\x1b"
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()]?.)|\s")
# What a terminal answers when it is asked where its cursor is, and what it is.
_REPORTS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, command, cwd, env):
        self._fd, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 200))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = env | {"TERM": "xterm-256color"}
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, start_new_session=True, **streams
        )
        os.close(theirs)
        self._printed = b""

    def press(self, keys):
        self._printed = b""
        os.write(self._fd, keys.encode())

    def shows(self, text):
        """Since the last key. Programs move the cursor in place of spaces, so those are ignored."""
        return "".join(text.split()) in self._text()

    def wait_for(self, text):
        self.until(lambda: self.shows(text))

    def until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            assert self._read() or done(), f"It exited: {self._text()[-2000:]}"
            assert time.monotonic() < deadline, f"It shows: {self._text()[-2000:]}"

    def settle(self):
        """Keys that follow others at once are taken for a paste."""
        deadline = time.monotonic() + 0.4
        self.until(lambda: time.monotonic() > deadline)

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._fd)

    def _text(self):
        return _ESCAPES.sub("", self._printed.decode(errors="replace"))

    def _read(self):
        if select.select([self._fd], [], [], 0.05)[0]:
            try:
                data = os.read(self._fd, 65536)
            except OSError:  # the program has closed its end
                self.process.wait(PATIENCE)
                return False
            self._printed += data
            for question, answer in _REPORTS.items():
                os.write(self._fd, answer * data.count(question))
        return True
