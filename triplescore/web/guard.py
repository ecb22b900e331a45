"""Keep other websites out, and oversized requests too."""

from __future__ import annotations

import re
from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self.app = app
        self.origins = origins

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
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, replay, send_with_headers)

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        # A site that points its own name at this machine still sends that name.
        if not _OWN_HOST.fullmatch(headers.get("host", "")):
            raise Refusal(403, "host", "This server answers only as localhost or 127.0.0.1.")
        is_link = headers.get("sec-fetch-dest", "document") == "document"
        opens_page = is_link and scope["method"] == "GET" and scope["path"] in _PAGES
        if not opens_page and self._is_foreign(headers):
            advice = "To let one in, start `kb serve` with --allow-origin."
            raise Refusal(403, "origin", f"Requests from other websites are refused. {advice}")
        if len(scope["path"]) + len(scope["query_string"]) > MAX_URL_BYTES:
            raise Refusal(414, "too_large", f"The URL is over {MAX_URL_BYTES >> 10} KB. Use POST.")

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
