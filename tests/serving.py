"""The viewer's real server on a thread, and a client for it."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

from wsi_screen.viewer.server import Viewer


class Client:
    """The API as the page uses it, about the slide `case` unless told otherwise."""

    def __init__(self, address):
        self.address = address
        self.origin, token = address.split("/?token=")
        self.http = httpx.Client(base_url=f"{self.origin}/{token}/api/", timeout=120, trust_env=False)

    def get(self, route, **query):
        response = self.http.get(route, params={"slide": "case"} | query)
        assert response.is_success, response.text
        return response

    def post(self, route, **body):
        response = self.http.post(route, json={"slide": "case"} | body)
        assert response.is_success, response.text
        return response.json()

    def cells(self, **question):
        return self.get("gallery", **question).json()["cells"]

    def counts(self, **query):
        """The model's, on this slide."""
        return {entry["name"]: entry["count"] for entry in self.get("slide", **query).json()["classes"]}

    def streamed(self, route, **query):
        """The last line of a slow answer."""
        return json.loads(self.get(route, **query).text.splitlines()[-1])

    def decide(self, labels, slide="case", role="abnormal", **body):
        """`role` is that of any label that is new."""
        decisions = [{"slide": slide, "id": cell, "label": labels[cell], "role": role} for cell in labels]
        self.post("decisions", decisions=decisions, **{"tab": "one"} | body)


@contextmanager
def serving(out):
    viewer = Viewer(out)
    thread = Thread(target=viewer.serve)
    thread.start()
    client = Client(viewer.address)
    try:
        yield client
    finally:
        client.http.close()
        viewer.stop()
        thread.join()


@contextmanager
def proxying(viewer, prefix="/user/proxy/8765"):
    """A stand-in for jupyter-server-proxy, which serves the viewer under a path. Gives the address there."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            address = viewer.origin + self.path.removeprefix(prefix)
            answer = viewer.http.request(self.command, address, headers=dict(self.headers), content=body)
            with suppress(ConnectionError):  # the page no longer wants it
                self.send_response(answer.status_code)
                self.send_header("Content-Type", answer.headers["content-type"])
                self.end_headers()
                self.wfile.write(answer.content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield viewer.address.replace(viewer.origin, f"http://127.0.0.1:{server.server_port}{prefix}")
        server.shutdown()
