"""Who may use the page: the checks that every request passes before it reaches a route."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_REQUEST_BYTES = 40_000_000
"""Enough for a floor plan's picture."""

_HEADERS = {
    # No inline script runs, nothing loads from elsewhere, and no other page can frame this one.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; "
    "base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    port: int
    names: frozenset[str]
    """The host names that may lead here. Any other may be a stranger's that was rebound to this address."""
    token: str
    """Empty on loopback, which only this computer reaches."""

    @classmethod
    def on(cls, listener: socket.socket, given_name: str) -> Access:
        address, port = listener.getsockname()[:2]
        names = {"localhost", given_name.lower()}
        if ipaddress.ip_address(address).is_loopback:
            return cls(port, frozenset(names), "")
        own = socket.gethostname().lower()
        return cls(port, frozenset({*names, own, f"{own}.local"}), secrets.token_urlsafe(18))

    def answer(self, request: Request) -> Response | None:
        """The answer to a request that may not go on to the routes."""
        headers = request.headers
        if not self._is_own(host := headers.get("host", "")):
            return PlainTextResponse("Open this page by the address that roomfix view printed.", 421)
        reads = request.method in ("GET", "HEAD")
        # Browsers name the origin of every request that can change something.
        if headers.get("origin", f"http://{host}" if reads else "") != f"http://{host}":
            return PlainTextResponse("Only this page itself may ask that.", 403)
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/":
            return PlainTextResponse("Only this page itself may ask that.", 403)
        if self.token:
            # Cookies are shared between ports, so each server has its own.
            cookie = f"roomfix-{self.port}"
            if self._is_token(request.query_params.get("token", "")):
                welcome = RedirectResponse("/", 303)
                welcome.set_cookie(cookie, self.token, httponly=True, samesite="lax")
                return welcome
            if not self._is_token(request.cookies.get(cookie, "")):
                return PlainTextResponse("Open the address with the token that roomfix view printed.", 401)
        size = headers.get("content-length", "")
        if not reads and not (size.isdecimal() and int(size) <= MOST_REQUEST_BYTES):
            return PlainTextResponse(f"A request may have {MOST_REQUEST_BYTES // 10**6} MB.", 413)
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self.token.encode())

    def _is_own(self, host: str) -> bool:
        # Any port will do, since an SSH tunnel or a container may change it.
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            return ipaddress.ip_address(name).is_loopback or bool(self.token)
        except ValueError:
            return name.lower() in self.names


class Guard:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._access.answer(Request(scope)) or self._app)(scope, receive, send_with_headers)
