"""A wall clock that a test sets, while the monotonic clock goes on as ever."""

from pathlib import Path

from harness import REPO
from harness.operations import cannot_run_here


class WallClock:
    """A program that is started with `variables` reads it. It begins at the true time."""

    def __init__(self, folder: Path):
        library = next((REPO / "target/faketime").rglob("libfaketimeMT.so.1"), None)
        if not library:
            cannot_run_here("libfaketime is missing: tests/setup installs it on Debian and Ubuntu")
        self.file = folder / "clock"
        self.variables = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        self.set(0)

    def set(self, seconds_ahead: int):
        # The program may read it at any moment.
        draft = self.file.with_suffix(".draft")
        draft.write_text(f"{seconds_ahead:+}\n")
        draft.replace(self.file)
