import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.errors import VocabularyError
from wsi_screen.vocabulary.lexicon import glossary, lexicon, names_of
from wsi_screen.vocabulary.loading import from_yaml, load_glossary
from wsi_screen.vocabulary.reading import read
from wsi_screen.vocabulary.writing import to_yaml


def reading(text, terms=None):
    return " | ".join(str(phrase.meaning or phrase.cause) for phrase in read(text, terms))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("large cell with a small nucleus", "large cell, small nucleus"),
        ("large, dark nucleus", "large nucleus, dark nucleus"),
        ("cells with nuclei that are large and dark", "large nucleus, dark nucleus"),
        ("large nucleus scant cytoplasm", "large nucleus, scant cytoplasm"),
        ("hyperchromatic, scant cytoplasm", "hyperchromatic nucleus | scant cytoplasm"),
        ("a cell whose nucleus is greatly enlarged", "large nucleus (marked)"),
        ("mild enlargement of the nuclei", "large nucleus (slight)"),
        ("raised nuclear:cytoplasmic ratio", "raised N:C ratio"),
        ("low nuclear-to-cytoplasmic ratio", "low N:C ratio"),
        ("round to oval nuclei", "round nucleus or oval nucleus"),
        ("no enlarged nucleus", "not large nucleus"),
        ("large cells without a halo", "large cell, not perinuclear halo"),
        ("without granules or vacuoles", "not granular cytoplasm, not vacuolated cytoplasm"),
        ("nucleus not enlarged or dark", "not large nucleus, not dark nucleus"),
        ("nucleus not dark or not large", "not dark nucleus or not large nucleus"),
        ("neither dark nor large nucleus", "not (dark nucleus or large nucleus)"),
        ("not neutrophils or lymphocytes", "not neutrophil, not lymphocyte"),
        ("dark nucleus but not large", "dark nucleus, not large nucleus"),
        ("scant cytoplasm but hyperchromatic", "scant cytoplasm, hyperchromatic nucleus"),
        ("large cell and nucleus", "it is not clear what is said of the nucleus"),
        (
            "no halo, vacuoles or granules",
            "not perinuclear halo, not vacuolated cytoplasm, not granular cytoplasm",
        ),
        ("without halo and vacuoles", "not perinuclear halo, not vacuolated cytoplasm"),
        ("no halo, round or oval nucleus", "not perinuclear halo | round nucleus or oval nucleus"),
        ("round, oval or elongated nucleus", "round nucleus or oval nucleus or elongated nucleus"),
        ("large, round or oval nucleus", "large nucleus, round nucleus or oval nucleus"),
        ("large and small nuclei", "large nucleus or small nucleus"),
        ("large nucleus, irregular", "large nucleus, irregular nucleus"),
        ("nucleus large, dark, cytoplasm scant", "large nucleus, dark nucleus | scant cytoplasm"),
        ("neutrophils or cells with a large nucleus", "neutrophil or large nucleus"),
        ("cells with a halo or cells with two nuclei", "perinuclear halo or binucleated cell"),
        ("sheets or groups with a lumen", "group of cells, nuclei round a lumen"),
        ("round nucleus or oval", "round nucleus or oval nucleus"),
        (
            "large nucleus and scant cytoplasm or small nucleus and a halo",
            "(large nucleus, scant cytoplasm) or (small nucleus, perinuclear halo)",
        ),
        ("the", "it names no feature"),
        ("neutrophils and lymphocytes", "neutrophil or lymphocyte"),
        ("sheets of small cells", "group of cells, small cell"),
        ("Atypical squamous cells, cannot exclude HSIL", "ASC-H"),
        ("large bare nuclei", "large nucleus, scant cytoplasm (marked)"),
        ("small mature lymphocytes", "small cell, lymphocyte"),
        ("immature neutrophils", "immature granulocyte"),
        ("immature chromatin", "open chromatin"),
        ("light dysplastic cells", "LSIL"),
        ("enlarged pyknotic nuclei", "large nucleus, dark nucleus"),
        ("koilocytes with scant cytoplasm", "LSIL, perinuclear halo, scant cytoplasm"),
    ],
)
def test_a_phrase_means_what_it_says(text, meaning):
    assert reading(text) == meaning


@pytest.mark.parametrize(
    "spellings",
    [
        ("Hürthle cells", "HURTHLE CELL"),
        ("nuclear moulding", "molded nuclei"),
        ("keratinised", "keratinized cells"),
    ],
)
def test_spelling_does_not_matter(spellings):
    first, second = (read(text)[0].meaning for text in spellings)
    assert first and first == second


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("large pizza", "'pizza' is not known"),
        ("branching nucleus", "not known of a nucleus"),
        ("squamous cells with nuclear grooves", "does not see nuclear grooves"),
        ("papillary carcinoma", "does not see nuclear grooves"),
        ("cells", "names no feature"),
        ("no cytoplasm or", "what is denied"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(text, cause):
    [phrase] = read(text)
    assert phrase.meaning is None and cause in phrase.cause


@pytest.mark.parametrize("term", ["parabasal", "superficial", "endocervical", "mesothelial"])
def test_what_is_said_of_a_term_overrules_its_description(term):
    assert "not atypical cell" in (usual := reading(f"{term} cells")) or "normal cell" in usual
    assert (changed := reading(f"atypical {term} cells")).startswith("atypical cell")
    assert "not atypical" not in changed and "normal" not in changed


def test_each_feature_can_be_asked_for_as_it_is_shown():
    assert {name: read(name)[0].meaning for name in lexicon().features} == lexicon().features


def test_a_built_in_term_is_refused_only_for_what_the_model_does_not_see():
    names = [name for terms in glossary().values() for term in terms for name in names_of(term)]
    assert len(names) == len(set(names))
    assert [n for n in names if (cause := read(n)[0].cause) and "does not see" not in cause] == []


def test_different_architectures_are_read_differently():
    terms = ["papillary fragments", "flat honeycomb sheets", "microfollicles", "nuclear moulding", "syncytia"]
    assert len({read(term)[0].meaning for term in terms} - {None}) == len(terms)


def test_a_users_terms_come_first_and_cannot_loop():
    terms = {"koilocyte": "halo", "bean | beanie": "large koilocyte", "hen": "egg", "egg": "small hen"}
    assert reading("dark beanies", terms) == "dark nucleus, large cell, perinuclear halo"
    assert "by itself" in reading("hen", terms)
    doubling = {f"t{n}x": f"t{n + 1}x or not t{n + 1}x" for n in range(500)}
    assert read("t0x", doubling)[0].meaning is None


def test_a_glossary_is_kept_with_its_vocabulary_or_alone(tmp_path):
    text = "glossary:\n  comet: [elongated cell, dark nucleus]\nclasses: [Comets]"
    vocabulary = from_yaml(to_yaml(from_yaml(text, "mine")), "mine")
    assert vocabulary.glossary == {"comet": "elongated cell, dark nucleus"}
    for written in (text, "comet: elongated cell, dark nucleus"):
        (path := tmp_path / "terms.yaml").write_text(written)
        assert load_glossary(path) == vocabulary.glossary
    path.write_text("comet: dark\nComet: pale")
    with pytest.raises(VocabularyError, match="line 2: the term 'Comet' appears twice"):
        load_glossary(path)


WORDS = [
    "large",
    "very",
    "no",
    "not",
    "nucleus",
    "halo",
    "with",
    "or",
    "and",
    ",",
    "LSIL",
    "sheets",
    "of",
    "x",
]


@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_text_is_read_or_has_a_cause(words):
    assert all(bool(phrase.meaning) != bool(phrase.cause) for phrase in read(" ".join(words)))
