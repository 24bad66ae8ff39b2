import pytest

from wsi_screen.heads.words import clauses, concepts_of
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.text.embedding import embed
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import bank, bank_names


@pytest.fixture(scope="module")
def read(minilm):
    head = find_model("morph").head
    return lambda text: set(concepts_of(embed("minilm", [text]), head.tensors)[0].nonzero()[0])


@pytest.mark.parametrize(
    ("prompt", "parts"),
    [
        ("large cell with a small nucleus", ["large cell", "small nucleus"]),
        ("large, dark nucleus", ["large dark nucleus"]),
        (
            "cells with scant cytoplasm; hyperchromasia, and crowding",
            ["scant cytoplasm", "hyperchromasia", "crowding"],
        ),
        ("cell", ["cell"]),
    ],
)
def test_a_prompt_is_read_clause_by_clause(prompt, parts):
    assert clauses(prompt) == parts


@pytest.mark.parametrize(
    "text",
    ["Bicycle", "large pizza", "xqzt flurb", "no enlarged nucleus", "budding yeast", "nuclear grooves"],
)
def test_what_the_model_cannot_see_means_nothing_to_it(read, text):
    assert not read(text)


@pytest.mark.parametrize(
    ("text", "same", "opposite"),
    [
        ("large nucleus", "the nuclei are enlarged", "small nucleus"),
        ("high N:C ratio", "raised nuclear:cytoplasmic ratio", "low nuclear to cytoplasmic ratio"),
        ("irregular nuclear membrane", "irregularly shaped nucleus", "smooth nuclear membrane"),
    ],
)
def test_synonyms_agree_and_opposites_do_not(read, text, same, opposite):
    assert read(text) == read(same) != set()
    assert read(opposite) and not read(text) & read(opposite)


@pytest.mark.parametrize("name", bank_names())
def test_a_built_in_bank_needs_no_text_encoder_and_screens_for_no_organism(name, monkeypatch):
    monkeypatch.setattr("wsi_screen.networks.text.embedding._in_cache", lambda *_: [])
    monkeypatch.setattr("wsi_screen.networks.text.embedding.compute", None)
    scorer = Scorer(find_model("morph").head, bank(name))
    assert [why is not None for why in scorer.not_screened] == [c.role == "organism" for c in scorer.classes]
