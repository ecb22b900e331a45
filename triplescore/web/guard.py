"""Keep out strangers and oversized requests, and end the work of a client that has gone."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kb.io import Cancellation, cancellation
from triplescore.web.errors import Refusal
from triplescore.web.settings import MAX_BODY_BYTES, MAX_URL_BYTES

# Any port, so that a tunnel works.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_PAGES = ("/", "/docs")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, origins: Sequence[str], token: str | None) -> None:
        self.app = app
        self.origins = origins
        self.token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check(scope)
            body = await _read_body(receive)
        except Refusal as refusal:
            return await refusal.response(scope["path"])(scope, receive, send_with_headers)
        unread, children = [{"type": "http.request", "body": body}], Cancellation()
        gone = asyncio.ensure_future(receive())
        gone.add_done_callback(lambda _: children.cancel())

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(gone)

        cancellation.set(children)
        try:
            await self.app(scope, replay, send_with_headers)
        finally:
            gone.cancel()

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if len(scope["path"]) + len(scope["query_string"]) > MAX_URL_BYTES:
            raise Refusal(414, "too_large", f"The URL is over {MAX_URL_BYTES >> 10} KB. Use POST.")
        if self.token:
            # A browser never sends a bearer token by itself, so other sites can do nothing.
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_known = scheme.lower() == "bearer" and compare_digest(
                given.strip().encode(), self.token.encode()
            )
            is_open = scope["path"] in _PAGES or scope["path"].startswith("/static/")
            if not (is_known or is_open or scope["method"] == "OPTIONS"):
                raise Refusal(
                    401, "token", "This server needs its token, as Authorization: Bearer."
                )
            return
        # A site that points its own name at this machine still sends that name.
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host) and not any(o.endswith(f"//{host}") for o in self.origins):
            advice = "For another name, give `kb serve` a token, or --allow-origin."
            raise Refusal(403, "host", f"This server answers only as localhost. {advice}")
        is_link = headers.get("sec-fetch-dest", "document") == "document"
        opens_page = is_link and scope["method"] == "GET" and scope["path"] in _PAGES
        if not opens_page and self._is_foreign(headers):
            advice = "To let one in, start `kb serve` with --allow-origin."
            raise Refusal(403, "origin", f"Requests from other websites are refused. {advice}")

    def _is_foreign(self, headers: Headers) -> bool:
        """Withholding CORS headers hides an answer, but would not spare the work for it."""
        own = f"http://{headers['host']}"
        if "origin" in headers:
            return headers["origin"] not in (own, *self.origins)
        if "sec-fetch-site" in headers:
            return headers["sec-fetch-site"] not in ("same-origin", "none")
        return not headers.get("referer", f"{own}/").startswith(f"{own}/")


async def _read_body(receive: Receive) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal(400, "bad_request", "The request was cut short.")
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise Refusal(
                413, "too_large", f"The body is over {MAX_BODY_BYTES >> 20} MB. Split it."
            )
        if not message.get("more_body"):
            return bytes(body)
