import json
import shutil

from wsi_screen.api.index import update_index


def test_the_viewer_searches_through_the_index_and_says_what_it_lacks(out, viewer):
    update_index(out)
    shutil.copytree(out / "case", out / "late", copy_function=shutil.copyfile)
    found = json.loads(viewer.get("search", ask="dark nucleus").text.splitlines()[-1])["answer"]
    assert {cell["slide"] for cell in found["cells"]} == {"case", "late"}
    assert "1 slide(s) are not in the index" in json.dumps(found)
