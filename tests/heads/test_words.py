from dataclasses import replace

import numpy as np
import pytest

from wsi_screen.heads.concepts import architecture
from wsi_screen.heads.head import Head
from wsi_screen.heads.traits import trait_columns
from wsi_screen.heads.words import evidence
from wsi_screen.networks.catalog import find_model
from wsi_screen.query.confusable import confusable
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.search import Query
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.loading import bank, bank_names, from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import CellClass

ATTRIBUTES = ["lobed", "vacuoles", "abundant", "nucleus_shape:unsegmented-band", "nucleus_shape:irregular"]
USUAL = {
    **{"nucleus_um2": 45, "cell_um2": 150, "elongation": 1.15, "irregularity": 0.03, "offset": 0.1},
    **{"cell_elongation": 1.2, "cell_irregularity": 0.05, "darkness": 1.1, "texture": 0.1, "density": 0.4},
    **{"warmth": 0, "granularity": 0.04, "halo": 0, "crowding": 0, "nucleus_trust": 1, "has_cell": 1},
}
SQUAME, NEUTROPHIL = {"kind": "NILM", "cell_um2": 1800}, {"kind": "Neutrophil", "texture": 0.3}


@pytest.fixture(scope="module")
def head():
    head = Head.of(find_model("morph"))
    return replace(head, spec=replace(head.spec, options=head.spec.options | {"attributes": ATTRIBUTES}))


def slide_of(head, *cells):
    """Each cell is a `kind`, perhaps an `attribute`, and whatever else of it is not usual."""

    def column(name, default):
        return np.array([cell.get(name, default) for cell in cells])

    is_kind = column("kind", "other")[:, None] == head.spec.options["classes"]
    columns = {f"trait.{name}": column(name, value).astype(np.float32) for name, value in USUAL.items()}
    columns |= {
        "tile": np.zeros(len(cells), int),
        "group_size": column("group_size", 1),
        "atypia": column("atypia", 0.01).astype(np.float32),
        "head.class_logits": np.float32(column("sure", 8)[:, None] * is_kind).reshape(is_kind.shape),
        "head.class_probabilities": is_kind * column("atypia", 0.01)[:, None],
        "head.attribute_logits": np.where(column("attribute", "")[:, None] == ATTRIBUTES, 5.0, -5.0),
        "head.not_a_cell": (column("kind", "") == "Debris").astype(float),
    }
    table = Table(columns | {"nucleus_area_um2": columns["trait.nucleus_um2"]})
    return table.add(**trait_columns(table, head))


def scores(scorer, cells):
    return scorer.conclude(np.empty((len(cells), 0), np.float32), cells)


def answer(head, text, *cells):
    return scores(Query(text).matcher(head), slide_of(head, *cells))[:, 0]


def test_words_leave_leukocytes_out_unless_they_are_asked_for(head):
    smear = (SQUAME | {"texture": 0.14}, *[NEUTROPHIL] * 20)
    squame, neutrophil = answer(head, "coarse chromatin", *smear)[:2]
    assert squame > 0.3 and neutrophil < 0.03
    for text in ("neutrophils with coarse chromatin", "coarse chromatin, leukocytes", "polymorphs"):
        squame, neutrophil = answer(head, text, *smear)[:2]
        assert squame < 0.03 and neutrophil > 0.3


def test_on_a_blood_film_words_are_about_leukocytes_unless_they_name_epithelium(head):
    film = (NEUTROPHIL, {"kind": "Lymphocyte"}, {"kind": "Debris", "texture": 0.3})
    coarse, fine, debris = answer(head, "coarse chromatin", *film)
    assert coarse > 0.3 > fine > debris
    assert answer(head, "parabasal cells", *film).max() < 0.03


def test_a_pyknotic_nucleus_is_dark_and_not_hyperchromatic(head):
    cells = [SQUAME | {"nucleus_um2": area, "darkness": 1.9} for area in (18, 90)] + [SQUAME] * 9
    assert answer(head, "dark nucleus", *cells)[:2].min() > 0.5
    pyknotic, enlarged = answer(head, "hyperchromatic nucleus", *cells)[:2]
    assert pyknotic < 0.1 and enlarged > 0.5


def test_a_term_needs_all_of_its_description(head):
    lsil = SQUAME | {"kind": "LSIL", "atypia": 0.9}
    both, *others = answer(
        head, "koilocytes", lsil | {"halo": 0.4}, lsil | {"halo": -0.2}, SQUAME | {"halo": 0.4}
    )
    assert both > 3 * max(others)


def test_a_learned_attribute_is_read_only_by_a_model_that_has_it(head):
    band = NEUTROPHIL | {"attribute": "nucleus_shape:unsegmented-band"}
    assert answer(head, "horseshoe-shaped nucleus", SQUAME, NEUTROPHIL, band).argmax() == 2
    assert "has not learned 'bilobed nucleus'" in Query("bilobed nucleus").obstacle(head)


def test_a_term_for_a_trained_class_is_answered_by_its_head(head):
    query = Query("polymorphs", domain="cervical")
    assert query.trust(head) == "trained" and "Neutrophil" in str(query.readings(head)[0])
    assert replace(query, domain="thyroid").trust(head) == "transferred"
    assert "does not see" in Query("red cell").obstacle(head)
    assert "did you mean 'polymorph'" in Query("polimorphs").obstacle(head)


@pytest.mark.parametrize(
    "text",
    [
        "large dark nucleus",
        "slightly enlarged nuclei",
        "parabasal cells",
        "not a neutrophil",
        "LSIL",
        "sheets",
    ],
)
def test_no_cell_beats_the_bound_of_its_cluster(head, text):
    rng, kinds = np.random.default_rng(0), head.spec.options["classes"]
    cells = [
        {name: value * rng.uniform(0.5, 2) for name, value in USUAL.items() if value != 1}
        | {"kind": rng.choice(kinds), "atypia": rng.uniform(0.01, 0.99), "group_size": rng.choice([1, 9])}
        for _ in range(300)
    ]
    scorer, table = Query(text).matcher(head), slide_of(head, *cells)
    bound = scorer.matcher.bound(evidence(table, head.spec).reshape(100, 3, -1).max(axis=1))
    assert (scores(scorer, table).reshape(100, 3).max(axis=1) <= bound + 1e-5).all() and bound.min() < 1


def test_a_doubtful_nucleus_in_a_thyroid_group_is_follicular_and_a_lone_one_is_not(head):
    scorer = Scorer(head, load_vocabulary("thyroid"))
    crowded = {
        "kind": "Lymphocyte",
        "sure": 1.5,
        "nucleus_trust": 0,
        "has_cell": 0,
        "darkness": 2,
        "group_size": 30,
    }
    lone = {"kind": "Lymphocyte", "nucleus_um2": 25, "cell_um2": 40}
    found = scores(scorer, slide_of(head, crowded, {"group_size": 30}, lone))
    names = [scorer.classes[index].name for index in found.argmax(axis=1)]
    assert {*names[:2]} <= {*scorer.vocabulary.adequacy.classes} and names[2] == "Lymphocyte"
    assert found.max(axis=1).min() > head.spec.min_score


def test_a_criterion_on_the_score_takes_cells_from_a_trained_class_and_is_no_evidence(head):
    text = "classes: [{name: NILM, role: benign}, {name: Big, prompts: large nucleus, where: [%s]}]"
    cells = slide_of(head, SQUAME, SQUAME | {"nucleus_um2": 120})
    assert scores(Scorer(head, from_yaml(text % "", "plain")), cells).argmax(axis=1).tolist() == [0, 0]
    scorer = Scorer(head, from_yaml(text % "score >= 0.3", "kept"))
    found = cells.add(scores=scores(scorer, cells))
    assert found.best.tolist() == [0, 1] and scorer.trust[1] == "text-only"
    assert scorer.rules.evidence(found)[1, 1] == pytest.approx(0.01)


def test_each_architecture_fits_its_own_group():
    names = ("area_um2", "crowding", "density", "spacing_regularity", "anisonucleosis", "solidity", "lumen")
    typical = {
        "honeycomb sheets": (4000, 0.26, 0.2, 0.9, 0.15, 0.9, 0.2),
        "microfollicles": (700, 0.5, 0.35, 0.7, 0.3, 0.95, 0.85),
        "papillary fragments": (9000, 0.55, 0.45, 0.55, 0.3, 0.6, 0.1),
        "hyperchromatic crowded groups": (2000, 0.7, 0.9, 0.5, 0.4, 0.9, np.nan),
    }
    columns = dict(zip(names, np.array(list(typical.values())).T, strict=True))
    groups = Table(columns | {"tile": np.zeros(4), "sheet": np.full(4, np.nan)}, "groups")
    classes = [CellClass(text, prompts_by_attribute={"": (text,)}) for text in (*typical, "large nucleus")]
    fit = architecture(classes, groups)
    assert fit[:, :4].argmax(axis=0).tolist() == [0, 1, 2, 3] and not fit[:, 4].any()


@pytest.mark.parametrize("name", bank_names())
def test_a_built_in_bank_needs_no_text_encoder_and_screens_for_no_organism(head, name, monkeypatch):
    monkeypatch.setattr("wsi_screen.networks.text.embedding._in_cache", lambda *_: [])
    monkeypatch.setattr("wsi_screen.networks.text.embedding.compute", None)
    scorer = Scorer(head, bank(name))
    assert [why is not None for why in scorer.not_screened] == [c.role == "organism" for c in scorer.classes]
    assert confusable(scorer) == []
    assert Scorer(Head.of(find_model("lite")), bank(name)).classes
