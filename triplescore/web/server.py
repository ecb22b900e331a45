"""Listen on an address, by default this machine's loopback."""

from __future__ import annotations

import os
import socket
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from kb import InputError
from triplescore.web.settings import MAX_URL_BYTES


def listen(port: int, host: str = "127.0.0.1", *, has_token: bool = False) -> socket.socket:
    """Port 0 is any free one."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not has_token and not ip_address(address[0]).is_loopback:
            raise InputError(f"On {host}, others could read the store. Set a token as $KB_TOKEN.")
        listener = socket.create_server(address, family=family)
    except socket.gaierror:
        raise InputError(f'There is no address "{host}". Check --host.') from None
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
