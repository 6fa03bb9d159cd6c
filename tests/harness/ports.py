"""Ports for servers whose address must be known before they start, or must last across restarts."""

import socket
from contextlib import ExitStack


def reserve_port(reservations: ExitStack) -> int:
    """Bound but not listening: the kernel gives this port to nobody else, yet a server that asks for it can bind."""
    holder = reservations.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]
