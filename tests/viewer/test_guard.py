"""Whom the server answers, and what it gives out."""

import socket

import numpy as np
import pytest
import simplejpeg

import wsi_screen
from tests.serving import serving
from tests.support import write_slide
from wsi_screen.errors import UsageError
from wsi_screen.viewer.server import Viewer


def test_everything_needs_the_token(viewer):
    assert viewer.address.startswith("http://127.0.0.1:")
    assert viewer.http.get(viewer.address).status_code == 200
    for path in ("/", "/?token=é", "/api/slide?slide=case", "/old/api/slide?slide=case", "/viewer/main.js"):
        response = viewer.http.get(viewer.origin + path)
        assert response.status_code == 403 and "wsi-screen view" in response.text


def test_other_hosts_and_origins_are_refused_even_with_the_token(viewer):
    [cell, *_] = viewer.cells(set="all")
    body = {"tab": "one", "decisions": [{"slide": "case", "id": cell["id"], "label": "LSIL"}]}
    for header in (
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert viewer.http.post("decisions", json=body, headers=header).status_code == 403
    assert viewer.get("labels").json() == {}
    through_a_tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert viewer.http.post("decisions", json=body, headers=through_a_tunnel).status_code == 200


def test_names_are_never_paths(viewer, out, tmp_path):
    (tmp_path / "private.yaml").write_text("classes: [{name: PRIVATE}]")
    for route, query in (
        ("slide", {"slide": str(out / "case")}),
        ("slide", {"slide": "../out/case"}),
        ("vocabulary.yaml", {"slide": "case", "vocab": str(tmp_path / "private.yaml")}),
        ("vocabulary.yaml", {"slide": "case", "vocab": "../private"}),
    ):
        response = viewer.http.get(route, params=query)
        assert response.status_code == 400 and "PRIVATE" not in response.text
    scripts = str(viewer.http.base_url).replace("/api/", "/viewer/")
    assert viewer.http.get(scripts + "main.js").status_code == 200
    assert viewer.http.get(scripts + "%2e%2e/server.py").status_code == 404


@pytest.mark.parametrize(
    ("route", "query", "words"),
    [
        ("gallery", {"ask": "x" * 3000}, "at most 2000"),
        ("gallery", {"ask": "nc_ratio>=0.7"}, "lite does not measure nc_ratio"),
        ("gallery", {"ask": "nc_ration >= 0.7"}, "nc_ratio"),
        ("gallery", {"set": "patches"}, "has no patches"),
        ("gallery", {"set": "evidence"}, "No study"),
        ("gallery", {"class": "Bicycle"}, "no class 'Bicycle'"),
        ("cell", {"id": "'; DROP TABLE mark"}, "has no cell"),
        ("tile", {"level": 0, "column": 0, "row": 0, "plane": 3}, "only 1 focal plane"),
        ("crop", {"x": "nan", "y": 0, "side_um": 56}, "x:"),
    ],
)
def test_a_bad_request_gets_a_sentence(viewer, route, query, words):
    response = viewer.http.get(route, params={"slide": "case"} | query)
    assert response.is_client_error and words in response.text


def test_no_picture_comes_from_the_label(tmp_path, specimen):
    magenta = np.full((300, 300, 3), (255, 0, 255), np.uint8)
    slide = write_slide(
        tmp_path / "case.svs", specimen[0][:512, :512], metadata="|Patient = SECRET", label=magenta
    )
    wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path / "out", report=False)
    with serving(tmp_path / "out") as viewer:
        pictures = [viewer.get("tile", level=level, column=0, row=0) for level in range(6)]
        for picture in (*pictures, viewer.get("overview")):
            red, green, blue = simplejpeg.decode_jpeg(picture.content).T
            assert not ((red > 230) & (green < 40) & (blue > 230)).any()
        assert "SECRET" not in viewer.get("slide").text + viewer.get("cohort").text


def test_a_busy_port_and_an_empty_folder_are_explained(out, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="another --port"):
        Viewer(out, taken.getsockname()[1])
    with pytest.raises(UsageError, match="no results here"):
        Viewer(tmp_path / "nothing")
