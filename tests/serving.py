"""The viewer's real server on a thread, and a client for it."""

import json
from contextlib import contextmanager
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
