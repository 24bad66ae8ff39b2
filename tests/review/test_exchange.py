"""Decisions as files: into the journal, out of it, and into lessons."""

import json
import shutil

import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.support import DATA, annotation, centres_of, rows_of, with_a_sheet, write_features, write_slide
from wsi_screen.api.teach import reteach
from wsi_screen.cli.main import app
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.editions import original
from wsi_screen.review.exchange import decisions_geojson
from wsi_screen.training.synthetic.demo_slide import draw_specimen
from wsi_screen.vocabulary.lessons import NOT_A_FINDING, labels_by_cell
from wsi_screen.vocabulary.loading import load_vocabulary

FROZEN = DATA / "morph-v2"
RELEASED = json.loads((FROZEN / "review.json").read_text())["labels"]
CELLS = rows_of(FROZEN / "plain.csv")


@pytest.fixture
def frozen(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "frozen", copy_function=shutil.copyfile)


@pytest.fixture(scope="module")
def screened_again(tmp_path_factory):
    """The frozen slide with today's weights, and other embeddings of its cells and patches."""
    folder = tmp_path_factory.mktemp("again")
    slide = write_slide(folder / "synthetic.svs", draw_specimen(1000, 760, seed=3)[0])
    wsi_screen.run(slide, domain="cervical", out=folder / "out", report=False)
    for table in ("cells", "patches"):
        wsi_screen.embed(folder / "out", encoder=mean_colour, table=table, name="colour")
    return folder / "out"


@pytest.fixture
def again(screened_again, tmp_path):
    return shutil.copytree(screened_again, tmp_path / "again")


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def labels_in(out, domain="cervical"):
    return Desk(out).labels(EncodedSlide(out / "synthetic/features.zarr"), load_vocabulary(domain))


def requery(out, **options):
    [result] = wsi_screen.requery(out=out, report=False, **options)
    return result


def roles_of(result):
    return {entry["name"]: entry["role"] for entry in result.summary["classes"]}


def test_an_old_reports_decisions_are_imported_once_with_their_meaning(frozen):
    (frozen / "review.sqlite").unlink()
    said = command("decisions", "import", frozen / "decisions.geojson", frozen)
    assert "Imported 14" in said and "'Small round cell' has the role abnormal" in said
    assert labels_in(frozen) == RELEASED and not labels_in(frozen, "thyroid")
    assert "Imported 0" in command("decisions", "import", frozen / "decisions.geojson", frozen)


@pytest.mark.parametrize("kind", ["csv", "geojson"])
def test_what_is_exported_comes_back_the_same(frozen, kind):
    desk, cervical = Desk(frozen), load_vocabulary("cervical")
    encoded = EncodedSlide(frozen / "synthetic/features.zarr")
    [group] = encoded.ids(encoded.rows("groups")[:1])
    given = {CELLS[-1]["id"]: "=1+1, odd: one", group: NOT_A_FINDING}
    desk.decide(cervical, [Choice("synthetic", encoded, *pair, "benign") for pair in given.items()])
    command("decisions", "export", frozen)
    assert {row["id"]: row["table"] for row in rows_of(frozen / "decisions.csv")}[group] == "groups"
    (frozen / "decisions.geojson").write_text(decisions_geojson("synthetic", encoded, cervical, desk.journal))
    desk.journal.path.unlink()
    with pytest.raises(wsi_screen.UsageError, match="made for cervical, not thyroid"):
        command("decisions", "import", frozen / f"decisions.{kind}", frozen, "--domain", "thyroid")
    command("decisions", "import", frozen / f"decisions.{kind}", frozen)
    assert {cell: label.replace(": ", ":") for cell, label in labels_in(frozen).items()} == RELEASED | {
        cell: label.replace(": ", ":") for cell, label in given.items()
    }
    assert sorted(desk.made_labels(cervical).values()) == ["abnormal", "benign"]


def test_conclusions_are_a_table_of_diagnoses_and_replace_no_other_file(frozen):
    slides = {"synthetic": EncodedSlide(frozen / "synthetic/features.zarr")}
    for category in ("Squamous cell carcinoma", "Adenocarcinoma"):
        given = {"reviewer": "=me", "category": category, "adequacy": "Satisfactory"}
        Desk(frozen).conclude(original("cervical", load_vocabulary("cervical")), slides, **given)
    assert "2 conclusion(s)" in command("decisions", "conclusions", frozen, "--history")
    command("decisions", "conclusions", frozen)
    [row] = rows_of(frozen / "conclusions.csv")
    assert (row["slide"], row["diagnosis"], row["reviewer"]) == ("synthetic", "Adenocarcinoma", "'=me")
    with pytest.raises(wsi_screen.UsageError, match="another file"):
        command("decisions", "conclusions", frozen, "--to", frozen / "plain.csv")


def test_no_label_becomes_abnormal_unasked_and_a_derived_class_has_its_parents_role(frozen):
    roles = {"Neutrophil:Positive": "background", "Stroma": "unassigned", "Abnormal:Mine": "abnormal"}
    points = [
        annotation(shapely.Point(at), label) for at, label in zip(centres_of(CELLS), roles, strict=False)
    ]
    result = requery(frozen, domain="cervical", examples=write_features(frozen / "e.geojson", points))
    assert roles.items() <= roles_of(result).items()
    assert "slide: synthetic" not in result.files["vocabulary"].read_text()


def test_our_own_predictions_teach_nothing(frozen):
    top = shutil.copy(requery(frozen, domain="cervical").files["top_geojson"], frozen / "top.geojson")
    with pytest.raises(wsi_screen.UsageError, match="changed or locked"):
        requery(frozen, domain="cervical", examples=top)


def test_a_table_of_ids_and_labels_teaches_as_decisions_do(frozen):
    frame = pd.DataFrame({"ID": [*RELEASED, CELLS[-1]["id"]], "Label": [*RELEASED.values(), None]})
    frame["role"] = "abnormal"
    frame.to_csv(frozen / "labels.csv", sep=";", index=False)
    sources = (frozen / "decisions.geojson", frame, frame.set_index("ID"), frozen / "labels.csv")
    results = [requery(frozen, domain="cervical", examples=s, name=f"n{k}") for k, s in enumerate(sources)]
    assert len({result.files["csv"].read_text() for result in results}) == 1
    with pytest.raises(wsi_screen.UsageError, match="'7' is not an id"):
        wsi_screen.requery(out=frozen, domain="cervical", examples=pd.DataFrame({"id": [7], "label": ["A"]}))


def test_a_vocabulary_that_was_never_taught_has_nothing_to_teach_again(again):
    (again / "plain.yaml").write_text("classes: [{name: Dark, prompts: [dark nucleus]}]")
    with pytest.raises(wsi_screen.UsageError, match="holds no decisions"):
        reteach(again / "plain.yaml", [again], again)


def test_lessons_of_other_weights_are_refused_and_retaught_by_place(again):
    taught = shutil.copyfile(FROZEN / "taught.yaml", again / "taught.yaml")
    with pytest.raises(wsi_screen.UsageError, match=r"wsi-screen lessons reteach taught\.yaml"):
        requery(again, vocab=taught)
    for name in ("decisions.geojson", "review.sqlite"):
        shutil.copyfile(FROZEN / name, again / name)
        examples = ["--examples", again / name] * (name != "review.sqlite")
        command("lessons", "reteach", taught, "--out", again, *examples)
    retaught = labels_by_cell(load_vocabulary(again / "taught-retaught.yaml").lessons)
    assert len(retaught) >= 10 and retaught == {cell: [label] for cell, label in labels_in(again).items()}
    assert requery(again, vocab=again / "taught-retaught.yaml").counts["Small round cell"] >= 2

    # Today's format carries the places, and needs nothing else.
    (again / "review.sqlite").unlink()
    command("lessons", "reteach", again / "taught-retaught.yaml", "--out", again, "--embedding", "colour")
    [lessons] = load_vocabulary(again / "taught-retaught-retaught.yaml").lessons
    assert lessons.embedding == "colour" and labels_by_cell([lessons]) == retaught


def test_lessons_on_an_embedding_are_never_applied_to_another(again):
    encoded = EncodedSlide(again / "synthetic/features.zarr")
    cells = encoded.rows()
    darkest = encoded.ids(cells[encoded.embedding(cells, "colour")[:, :3].sum(axis=1).argsort()])
    labels = pd.DataFrame({"id": darkest[:10:2], "label": "Dark"})
    result = requery(again, domain="cervical", examples=labels, embedding="colour", name="dark")
    found = {row["id"] for row in rows_of(result.files["csv"]) if row["class"] == "Dark"}
    assert found > set(labels["id"]) and not found & set(darkest[-20:])
    assert requery(again, vocab=again / "dark.yaml", name="reused").counts == result.counts
    shutil.rmtree(next((again / "synthetic/features.zarr").glob("**/cells/colour")))
    wsi_screen.embed(again, encoder=mean_colour, name="colour", crop_um=20)
    with pytest.raises(wsi_screen.UsageError, match=r"embedding colour.*lessons reteach"):
        requery(again, vocab=again / "dark.yaml")


def test_groups_and_patches_are_taught_like_cells(tmp_path):
    slide = write_slide(tmp_path / "synthetic.svs", with_a_sheet(draw_specimen(600, 500, seed=3)[0]))
    wsi_screen.run(slide, domain="cervical", out=(again := tmp_path / "out"), report=False)
    wsi_screen.embed(again, encoder=mean_colour, table="patches", name="colour")
    encoded = EncodedSlide(again / "synthetic/features.zarr")
    [group], patches = encoded.ids(encoded.rows("groups")[:1]), encoded.rows("patches")[:3]
    result = requery(again, domain="cervical", examples=pd.DataFrame({"id": [group], "label": "ASC-H"}))
    assert {row["id"]: row["class"] for row in rows_of(result.files["groups_csv"])}[group] == "ASC-H"
    assert result.summary["review"]["groups"]["confirmed"] == 1 and not result.counts["ASC-H"]

    points = [annotation(shapely.box(*box).centroid, "Mucus") for box in patches.box_px]
    examples = write_features(again / "synthetic.geojson", points)
    result = requery(again, domain="cervical", examples=examples, table="patches", name="mucus")
    assert {row["id"] for row in rows_of(result.files["csv"]) if row["class"] == "Mucus"} >= {
        *encoded.ids(patches)
    }
