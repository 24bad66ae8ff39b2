"""Who may talk to the server: whoever holds its token, from a page that the server itself gave out.

The token is never a cookie, since a browser sends a cookie to every port of the machine. The page is asked
for as `/?token=TOKEN`, and everything else lies under `/TOKEN/`.
"""

import re
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
"""With any port, since an SSH tunnel may change it."""
_MAX_BODY_BYTES = 2**21


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._protect(MutableHeaders(scope=message))
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self.app)(scope, receive, send_protected)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers, path = request.headers, request.scope["path"]
        # Another site can point its own name at this machine, but cannot hide that name.
        if not _LOOPBACK.fullmatch(host := headers.get("host", "")):
            return PlainTextResponse("The viewer answers only to 127.0.0.1 and localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The viewer does not answer pages of other sites.", 403)
        given = request.query_params.get("token", "") if path == "/" else path.lstrip("/").partition("/")[0]
        if not compare_digest(given.encode(errors="replace"), self.token.encode()):
            words = "The token is missing or out of date. Open the address that `wsi-screen view` printed."
            return PlainTextResponse(words, 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            return PlainTextResponse(f"A request may hold at most {_MAX_BODY_BYTES >> 20} MB.", 413)
        return None

    def _protect(self, headers: MutableHeaders) -> None:
        headers["Content-Security-Policy"] = (
            "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'"
        )
        headers["Referrer-Policy"] = "same-origin"
        headers["Cross-Origin-Resource-Policy"] = "same-origin"
        headers["X-Content-Type-Options"] = "nosniff"
        headers.setdefault("Cache-Control", "no-store")
