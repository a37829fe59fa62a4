"""Serves the page from a thread, which leaves the main thread to ROS and to Ctrl-C."""

from __future__ import annotations

import ipaddress
import mimetypes
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.applications import Starlette
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from roomfix.core.errors import SettingsError
from roomfix.view.access import Access, Guard

_STATIC = Path(__file__).with_name("static")

# Browsers run a module only with this type, which some systems' tables lack.
mimetypes.add_type("text/javascript", ".js")


@contextmanager
def serving(routes: Sequence[BaseRoute], host: str, port: int) -> Iterator[str]:
    """Gives the address to open, with the token if one is needed. Port 0 is any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SettingsError(
            f"cannot listen on {host}, port {port} ({error.strerror}): name another --host or --port"
        ) from None
    # Accepted sockets inherit this. Without it, each small answer waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    access = Access.on(listener, host)
    # colcon's --symlink-install makes links of the static files.
    app = Starlette(
        routes=[*routes, Mount("/", StaticFiles(directory=_STATIC, html=True, follow_symlink=True))]
    )
    server = uvicorn.Server(
        uvicorn.Config(
            Guard(app, access), lifespan="off", ws="none", proxy_headers=False, log_level="warning"
        )
    )
    thread = Thread(target=server.run, args=([listener],), name="server", daemon=True)
    thread.start()
    try:
        yield _address(listener, access)
    finally:
        server.should_exit = True
        thread.join()


def _address(listener: socket.socket, access: Access) -> str:
    bound = ipaddress.ip_address(listener.getsockname()[0])
    name = socket.gethostname() if bound.is_unspecified else f"[{bound}]" if bound.version == 6 else bound
    return f"http://{name}:{access.port}/{f'?token={access.token}' if access.token else ''}"
