"""Put the viewer together, and serve it on this machine alone."""

import mimetypes
import os
import secrets
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.outputs.report import pages
from wsi_screen.viewer.guard import Guard
from wsi_screen.viewer.routes import ROUTERS
from wsi_screen.viewer.workspace import Workspace

_HERE = Path(__file__).parent
_SCRIPTS = {"viewer": _HERE / "static", "shared": pages.STATIC / "review", "leaflet": leaflet.BASE_DIR}
_ROLES = {
    "abnormal": "A finding, to be flagged",
    "organism": "An infection, to be flagged",
    "benign": "A normal or reactive cell",
    "background": "Blood, debris or an artefact",
}

mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse a module


class Viewer:
    """Listens from the moment that it is made, so `address` can be opened before `serve` has started."""

    def __init__(self, out: Path, port: int = 0) -> None:
        token = secrets.token_urlsafe(24)
        app = make_app(Workspace(out), token)
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as cause:
            raise UsageError(
                f"Port {port} cannot be used ({os.strerror(cause.errno or 0)}). Give another --port, or none."
            ) from None
        # Without it a short answer waits 40 ms for the browser to acknowledge its own header.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = self._socket.getsockname()
        self.address = f"http://{host}:{port}/?token={token}"
        settings = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(settings)

    def serve(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def make_app(workspace: Workspace, token: str) -> Guard:
    root, app = f"/{token}", FastAPI(openapi_url=None)
    app.state.workspace = workspace
    for router in ROUTERS:
        app.include_router(router, prefix=f"{root}/api")
    for name, folder in _SCRIPTS.items():
        app.mount(f"{root}/{name}", StaticFiles(directory=folder))
    page = pages.render("page.html", also_in=_HERE, token=token, roles=_ROLES)

    @app.get("/")
    def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.exception_handler(WsiScreenError)
    def refuse(_: Request, error: WsiScreenError) -> PlainTextResponse:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    @app.exception_handler(Exception)
    def own_up(_: Request, failure: Exception) -> PlainTextResponse:
        return PlainTextResponse(cause_of(failure).encode(errors="replace"), 500)

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> PlainTextResponse:
        faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:3])
        return PlainTextResponse(
            f"That cannot be asked ({faults}). Check the address or what you typed.", 422
        )

    return Guard(app, token)
