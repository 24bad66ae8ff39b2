import numpy as np
import pytest
import shapely
from PIL import Image

import wsi_screen
from tests.encoders import mean_colour, timm_folder
from tests.support import write_slide
from wsi_screen import embed
from wsi_screen.cohort import embedding
from wsi_screen.errors import StoreError, UsageError
from wsi_screen.extract.embedding import squares_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.table import Table


def stored(result):
    encoded = EncodedSlide(result.store)
    return (rows := encoded.rows(result.table)), encoded.embedding(rows, result.name)


def test_each_cell_gets_the_embedding_of_its_own_crop(out, specimen):
    [result] = embed(out, encoder=mean_colour)
    cells, values = stored(result)
    assert (result.name, result.rows, result.channels, result.error) == ("mean_colour", len(cells), 6, None)
    padded = np.pad(specimen[0], [(6, 6), (6, 6), (0, 0)], constant_values=242) / 255
    corners = np.column_stack([cells["x"], cells["y"]]).round().astype(int)
    expected = [padded[y : y + 12, x : x + 12].mean(axis=(0, 1)) for x, y in corners]
    assert len(cells) > 50 and np.abs(values[:, :3] - expected).max() < 0.04


def test_an_interrupted_embedding_is_never_read_and_is_resumed(out, monkeypatch):
    def counting(pixels):
        if (seen := sum(batches)) > limit:
            raise KeyboardInterrupt(seen)
        batches.append(len(pixels))
        return mean_colour(pixels)

    monkeypatch.setattr(embedding, "CHUNK_ROWS", 16)
    batches, limit = [], 40
    with pytest.raises(KeyboardInterrupt):
        embed(out, encoder=counting)
    [whole] = embed(out, encoder=mean_colour)
    with pytest.raises(StoreError, match="unfinished"):
        EncodedSlide(whole.store).store.embedding("cells", "counting")
    batches, limit = [], np.inf
    [resumed] = embed(out, encoder=counting)
    assert whole.rows - sum(batches[2:]) in (16, 32) and np.array_equal(stored(resumed)[1], stored(whole)[1])


def test_a_name_is_taken_from_another_embedding_only_when_asked(out):
    [first] = embed(out, encoder=mean_colour, name="mine")
    before = stored(first)[1]
    for other in (
        {"encoder": mean_colour, "crop_um": 30},
        {"encoder": lambda pixels: mean_colour(pixels**2)},
    ):
        assert "--overwrite" in embed(out, name="mine", **other)[0].error
    assert np.array_equal(stored(first)[1], before)
    [second] = embed(out, encoder=mean_colour, name="mine", crop_um=30, overwrite=True)
    assert not np.array_equal(stored(second)[1], before)


def test_overwrite_keeps_what_is_sound_and_the_same(out, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "CHUNK_ROWS", 64)
    [result] = embed(out, encoder=timm_folder(tmp_path / "tiny"), overwrite=True)
    expected, chunk = stored(result)[1], result.store / "embeddings/cells/tiny/values/c.0.0"
    written = chunk.stat().st_mtime_ns
    chunk.with_name("c.1.0").unlink()
    embed(out, encoder=tmp_path / "tiny", overwrite=True)
    assert chunk.stat().st_mtime_ns == written and np.array_equal(stored(result)[1], expected)
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(StoreError, match="embed --overwrite"):
        stored(result)
    embed(out, encoder=tmp_path / "tiny", overwrite=True)
    assert np.array_equal(stored(result)[1], expected)


def test_patches_cover_all_that_is_not_glass(tmp_path, specimen):
    pixels = np.full((900, 2000, 3), 243, np.uint8)
    pixels[:300, :400] = specimen[0][250:550, 500:900]
    pixels[700:706, 1800:1806] = 120  # a speck that is no cell
    pixels[380:900, 600:1200] = (235, 200, 215)  # even, pale colloid
    wsi_screen.run(
        write_slide(tmp_path / "a.svs", pixels), domain="thyroid", model="lite", out=tmp_path, report=False
    )
    [result] = embed(tmp_path, encoder=mean_colour, table="patches")
    patches, values = stored(result)
    covered = shapely.union_all(shapely.box(*patches.box_px.T))
    assert covered.covers(
        shapely.MultiPolygon([shapely.box(1800, 700, 1806, 706), shapely.box(600, 380, 1200, 899)])
    )
    assert not covered.intersects(shapely.box(1500, 0, 2000, 300)) and np.isfinite(values).all()
    assert len(set(patches.numbers)) == len(patches) and np.allclose(np.diff(patches.box_px[:, ::2]), 224)

    assert (
        "--crop-um 112"
        in embed(tmp_path, encoder=mean_colour, table="patches", crop_um=60, name="b")[0].error
    )
    [finer] = embed(tmp_path, encoder=mean_colour, table="patches", crop_um=60, name="b", overwrite=True)
    assert finer.rows > result.rows and list(EncodedSlide(finer.store).store.embeddings("patches")) == ["b"]


def test_a_photograph_smaller_than_a_patch_has_one(tmp_path, specimen):
    Image.fromarray(specimen[0][300:400, 560:700]).save(tmp_path / "a.png")
    wsi_screen.run(
        tmp_path / "a.png", domain="thyroid", model="lite", mpp=0.5, out=tmp_path / "out", report=False
    )
    patches, _ = stored(embed(tmp_path / "out", encoder=mean_colour, table="patches")[0])
    assert (patches["x"].tolist(), patches["y"].tolist()) == ([70], [50])


def test_a_groups_crop_holds_all_of_it():
    place = {"tile": [0, 0], "plane": [0, 0], "x": [5, 20], "y": [5, 20]}
    box = {"x1": [0, 0], "y1": [0, 0], "x2": [10, 400], "y2": [10, 100]}
    squares = squares_of(
        Table({k: np.array(v) for k, v in (place | box).items()}, "groups"), np.full(2, 0.5), None
    )
    assert squares.centre_px[1].tolist() == [200, 50] and squares.side_um == pytest.approx([56, 220])


def test_a_slide_that_is_gone_fails_alone_and_loses_nothing(tmp_path, specimen):
    slides = [write_slide(tmp_path / f"{k}.svs", specimen[0][300 + k : 600, 500:800]) for k in range(2)]
    wsi_screen.run(slides, domain="cervical", model="lite", out=tmp_path / "out", report=False)
    first = embed(tmp_path / "out", encoder=mean_colour)
    slides[0].unlink()
    gone, sound = embed(tmp_path / "out", encoder=mean_colour, overwrite=True)
    assert "gone or has changed" in gone.error and sound.error is None and len(stored(first[0])[1])


def test_workers_give_what_one_process_does(out, monkeypatch):
    monkeypatch.setattr("wsi_screen.cohort.connecting.usable_cores", lambda: 2)
    settings = {"encoder": lambda pixels: pixels.mean(dim=(2, 3)), "table": "patches", "crop_um": 12}
    [here] = embed(out, **settings, name="here")
    [there] = embed(out, **settings, workers=2)
    assert here.rows > embedding.CHUNK_ROWS and np.allclose(stored(here)[1], stored(there)[1], atol=1e-3)


@pytest.mark.parametrize(
    "mistake", [{"table": "tiles"}, {"crop_um": 0}, {"crop_um": np.nan}, {"name": "../a"}, {"device": "tpu"}]
)
def test_a_mistake_is_refused_before_anything_is_loaded(out, mistake):
    with pytest.raises(UsageError):
        embed(out, encoder="hf:nobody/nothing", **mistake)
