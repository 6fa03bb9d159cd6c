"""A person's shell: a set of variables, and commands run with them through pipes or at a terminal."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from botocore.credentials import Credentials

from harness import PATIENCE, eventually
from harness.broker import BINARY
from harness.client import Client

FAILED, USAGE, DENIED, NOT_FOUND, UNAVAILABLE, PARTIAL, INTERRUPTED = 1, 2, 3, 4, 5, 6, 130


def rows(table: str) -> list[list[str]]:
    return [line.split() for line in table.splitlines()]


@dataclass(frozen=True)
class Shell:
    variables: dict
    folder: Path
    program: tuple = (BINARY,)

    def but(self, **variables) -> "Shell":
        """None unsets a variable."""
        merged = self.variables | variables
        return replace(self, variables={name: str(value) for name, value in merged.items() if value is not None})

    @contextmanager
    def launch(self, *words, **streams):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        command = [*self.program, *map(str, words)]
        with subprocess.Popen(command, env=self.variables, cwd=self.folder, **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *words, stdin: bytes = b"", status: int = 0) -> tuple[str, str]:
        with self.launch(*words) as process:
            return finish(process, status, stdin)

    def __call__(self, *words, **options) -> str:
        return self.run(*words, **options)[0]

    def json(self, *words, **options) -> dict:
        return json.loads(self(*words, "-o", "json", **options))

    def fails(self, status: int, *words, **options) -> str:
        return self.run(*words, status=status, **options)[1]

    def until(self, is_right, *words, status: int = 0) -> tuple[str, str]:
        """Runs a command that only looks, until it has that status and `is_right(output, errors)`."""

        def look():
            with self.launch(*words) as process:
                output, errors = finish(process, status=None)
            print(process.returncode, output, errors)  # Shown if the right answer never comes.
            return process.returncode == status and is_right(output, errors) and (output, errors)

        return eventually(look, f"the right answer to {words}")

    def at_terminal(self, *words, answer: str | None = None, interrupt_at: str | None = None) -> tuple[int, str]:
        """The exit status, and all that reached the screen.

        It types the answer once it is asked, and interrupts the program once the screen shows `interrupt_at`.
        """
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        screen = b""
        with self.but(TERM="xterm").launch(*words, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            # Reading fails once the program has gone.
            with open(ours, "r+b", buffering=0) as terminal, suppress(OSError):
                while select.select([terminal], [], [], PATIENCE)[0] and (more := terminal.read(65536)):
                    screen += more
                    if screen.endswith(b"[y/N] "):
                        terminal.write(f"{answer}\n".encode())
                    if interrupt_at and interrupt_at.encode() in screen:
                        process.send_signal(signal.SIGINT)
                        interrupt_at = None
            return process.wait(PATIENCE), screen.decode()


def finish(process: subprocess.Popen, status: int | None = 0, stdin: bytes = b"") -> tuple[str, str]:
    """With a status of None, any will do but a signal's."""
    output, errors = (text.decode() for text in process.communicate(stdin, timeout=2 * PATIENCE))
    as_expected = process.returncode >= 0 if status is None else process.returncode == status
    assert as_expected and "panicked" not in errors, (process.returncode, output[-2000:], errors)
    return output, errors


@contextmanager
def console(shell: Shell, *words):
    """A running `queuewright console`, its link, and a client that calls as the page at that link would."""
    with shell.launch("console", *words, "--no-browser", "-o", "json") as process:
        link = json.loads(process.stdout.readline() or finish(process))["Url"]
        key = dict(parse_qsl(urlsplit(link).fragment))
        yield process, link, Client(f"http://{urlsplit(link).netloc}", Credentials(key["key"], key["secret"]))
