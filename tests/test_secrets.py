"""An address's password or signature is in no file and no message. The server is our own, on loopback."""

import logging
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import wsi_screen
from tests.support import write_slide
from wsi_screen import remote
from wsi_screen.errors import UsageError

pytest.importorskip("aiohttp")

SECRET = "hunter2"
LOGIN = "Basic " + b64encode(f"me:{SECRET}@".encode()).decode()
OPTIONS = {"domain": "cervical", "model": "lite"}


@pytest.fixture(scope="module")
def host(tmp_path_factory, specimen):
    """Has two slides, chosen by `v=`, for whoever knows the secret."""
    folder = tmp_path_factory.mktemp("served")
    slides = [
        write_slide(folder / "a.svs", specimen[0][200:400, 300:right]).read_bytes() for right in (500, 700)
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if f"sig={SECRET}%2B/x.y" not in self.path and self.headers["Authorization"] != LOGIN:
                return self.send_error(403)
            if "broken" in self.path and self.headers["Range"]:
                return self.send_error(500)
            data = slides["v=1" in self.path]
            first, last = map(int, (self.headers["Range"] or f"=0-{len(data)}").split("=")[1].split("-"))
            self.send_response(206 if self.headers["Range"] else 200)
            self.send_header("Content-Length", str(len(body := data[first : last + 1])))
            self.end_headers()
            return self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_no_file_or_message_has_the_secret(host, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(remote, "RETRY_AFTER_S", ())
    caplog.set_level(logging.DEBUG, "wsi_screen")
    addresses = [
        f"http://{host}/signed.svs?sig={SECRET}%2B/x.y",
        f"HTTP://me:{SECRET}%40@{host}/password.svs",
        f"http://{host}/expired.svs?sig={SECRET}",
        f"http://{host}/broken.svs?sig={SECRET}%2B/x.y",
    ]
    results = wsi_screen.run(addresses, out=tmp_path, **OPTIONS)
    assert [result.name for result in results] == ["signed", "password", "expired", "broken"]
    assert [result.summary.get("report_has_pictures") for result in results] == [True, True, None, None]
    assert "500" in results[-1].error
    written = [bytes(path) + path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    for secret in (SECRET, LOGIN):
        assert secret not in caplog.text + repr(results) and secret.encode() not in b"".join(written)


def test_addresses_that_differ_only_in_their_query_are_two_slides(host, tmp_path):
    rows = [f"http://{host}/get?v={v}&sig={SECRET}%2B/x.y,v{v}\n" for v in (0, 1)]
    (manifest := tmp_path / "m.csv").write_text("path,id\n" + "".join(rows))
    results = wsi_screen.run(manifest, out=tmp_path / "out", **OPTIONS)
    assert [result.summary["slide"]["size_px"] for result in results] == [[200, 200], [400, 200]]
    assert all(result.summary["report_has_pictures"] for result in results)


@pytest.mark.parametrize("server", ["sftp://{}place", "smb://{}place:4455"])
def test_a_stored_address_keeps_its_server_and_not_its_password(server):
    path = remote.as_path(f"{server.format(f'me:{SECRET}@')}/scans", to_read=False) / "a.svs"
    assert remote.as_text(path) == f"{server.format('')}/scans/a.svs"


@pytest.mark.parametrize(
    "start", ["s3://key:{}@", "ftp://me:{}@", "nonsense://me:{}@", "simplecache::https://me:{}@"]
)
def test_an_address_that_is_refused_is_quoted_without_its_secret(start):
    with pytest.raises(UsageError, match=r"place/a\.svs") as refusal:
        remote.as_path(f"{start.format(SECRET)}place/a.svs?sig={SECRET}")
    assert SECRET not in str(refusal.value)
