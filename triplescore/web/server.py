"""Listen on this machine's loopback address."""

from __future__ import annotations

import os
import socket

import uvicorn
from fastapi import FastAPI

from kb import InputError
from triplescore.web.settings import MAX_URL_BYTES


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another --port.") from None
    # Else an answer's body waits for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        # Above the guard's limit, whose message is the better one.
        h11_max_incomplete_event_size=4 * MAX_URL_BYTES,
    )
    return uvicorn.Server(config)
