"""Giving a broker its second encryption key."""

import base64
import os
from pathlib import Path

# What a broker logs once it uses that key.
SWITCHED = "encrypting with key 2"


def second_key() -> str:
    """A line for a keyring, different each time."""
    return f"2 {base64.b64encode(os.urandom(32)).decode()}\n"


def add_key(key: str, *keyrings: Path):
    for keyring in keyrings:
        with keyring.open("a") as file:
            file.write(key)
