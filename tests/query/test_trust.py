from dataclasses import replace

import pytest

from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.trust import is_calibrated
from wsi_screen.vocabulary.loading import from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import DOMAINS


def trust(head, vocabulary):
    scorer = Scorer(head, vocabulary)
    return dict(zip((c.name for c in scorer.classes), scorer.trust, strict=True))


@pytest.mark.parametrize("model", ["morph", "lite"])
@pytest.mark.parametrize("domain", DOMAINS)
def test_only_cervical_slides_have_trained_classes_or_a_calibrated_threshold(model, domain):
    head, vocabulary = Head.of(find_model(model)), load_vocabulary(domain)
    found, expected = trust(head, vocabulary), "trained" if domain == "cervical" else "transferred"
    assert found["Neutrophil"] == found.get(UNEXPLAINED.name, expected) == expected
    assert ("trained" in found.values()) == (domain == "cervical")
    assert is_calibrated(vocabulary, head.spec, head.spec.min_score) == (domain == "cervical")
    assert not is_calibrated(vocabulary, head.spec, 0.9)


def test_without_a_domain_only_a_lesion_implies_one():
    head = Head.of(find_model("morph"))
    neutrophil = "{name: Neutrophil, role: background}"
    assert set(trust(head, from_yaml(f"[HSIL, {neutrophil}]", "a")).values()) == {"trained"}
    assert set(trust(head, from_yaml(f"[{neutrophil}]", "b")).values()) == {"transferred"}
    assert trust(head, from_yaml("{domain: thyroid, classes: [HSIL]}", "c"))["HSIL"] == "transferred"


def test_a_model_says_where_it_learned_each_class():
    head = Head.of(find_model("morph"))
    options = head.spec.options | {"domains": {"Macrophage": ["thyroid"]}, "taught_texts": ["Lymphocyte"]}
    found = trust(replace(head, spec=replace(head.spec, options=options)), load_vocabulary("thyroid"))
    assert [found[name] for name in ("Macrophage", "Lymphocyte", "Neutrophil")] == [
        "trained",
        "examples",
        "transferred",
    ]
