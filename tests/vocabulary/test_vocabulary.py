import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.errors import VocabularyError
from wsi_screen.files import tidy
from wsi_screen.networks.model import read_spec
from wsi_screen.paths import bundled
from wsi_screen.vocabulary.criteria import Criterion
from wsi_screen.vocabulary.loading import bank, bank_names, from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import DOMAINS, CellClass, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml

CLEAN = """\
domain: thyroid
classes:
  - name: "Bethesda VI: Größe"
    color: "#d62728"
    prompts:
      cell: [spindle cell]
      nucleus:
        - "N:C ratio: high"
  - name: "No"
    role: benign
  - name: "1"
"""
SHEET = """\
class,attribute,prompt,role,color,domain
Bethesda VI: Größe,cell,spindle cell,,#d62728,thyroid
Bethesda VI: Größe,nucleus,N:C ratio: high,,,
No,,,benign,,
1,,,,,
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, suffix=".yaml", domain=None):
        path = tmp_path / f"v{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_vocabulary(path, domain)

    return write_and_load


def meaning(vocabulary):
    return vocabulary.domain, [(c.name, c.role, c.color, c.prompts) for c in vocabulary.classes]


FORMS = {
    "bom": (CLEAN.encode("utf-8-sig"), ".yaml"),
    "crlf": (CLEAN.replace("\n", "\r\n"), ".yaml"),
    "utf-16": (CLEAN.encode("utf-16"), ".yaml"),
    "windows-1252": (CLEAN.encode("cp1252"), ".yaml"),
    "letter case": (
        CLEAN.replace("domain: t", "Domain: T").replace("name", "NAME").replace("ben", "Ben"),
        ".yml",
    ),
    "no quotes": (CLEAN.replace('"', ""), ".yaml"),
    "a string for a list": (CLEAN.replace("[spindle cell]", "spindle cell"), ".yaml"),
    "tab indents": (CLEAN.replace("\n    ", "\n\t"), ".yaml"),
    "a tab for each level": (CLEAN.replace("  ", "\t"), ".yaml"),
    "defaults merged in": (CLEAN.replace("role: benign", "<<: {role: benign, name: Yes}"), ".yaml"),
    "pasted": (f"```yaml\n{CLEAN}```\n".replace("domain: ", "domain:\u00a0"), ".yaml"),
    "json": (json.dumps(yaml.safe_load(CLEAN), indent="\t"), ".json"),
    "json numbers": (json.dumps(yaml.safe_load(CLEAN)).replace('"1"', "1"), ".json"),
    "csv": (SHEET, ".csv"),
    "excel": (("My classes\n\n" + SHEET.replace(",", ";")).replace("\n", "\r\n").encode("utf-8-sig"), ".CSV"),
    "plural headings": (SHEET.replace("role,", "Roles,").replace("prompt,", "prompts,"), ".csv"),
    "a column for each prompt": (
        "class,prompt 1,Prompt2,role,color,domain\n"
        "Bethesda VI: Größe,spindle cell,N:C ratio: high,,#d62728,thyroid\nNo,,,benign\n1",
        ".csv",
    ),
    "merged cells": (SHEET.replace("Bethesda VI: Größe,nucleus", ",nucleus"), ".csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_ordinary_form_gives_the_clean_result(load, form):
    assert meaning(load(*FORMS[form])) == meaning(load(CLEAN))
    assert meaning(load(CLEAN))[1][:2] == [
        ("Bethesda VI: Größe", "abnormal", "#d62728", ("spindle cell", "N:C ratio: high")),
        ("No", "benign", None, ()),
    ]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Größe", "cp1252"), ("Опухоль", "cp1251"), ("Nádorová buňka", "cp1250"), ("乳头状癌", "gbk")],
)
def test_one_notice_names_the_encoding_taken_for_a_file_that_is_not_unicode(load, caplog, name, encoding):
    for unicode in ("utf-8", "utf-8-sig", "utf-16"):
        assert load(f"classes: [{name}]".encode(unicode)).classes[0].name == name
    assert not caplog.messages
    load(f"classes: [{name}]".encode(encoding))
    assert len(caplog.messages) == 1 and "read as Windows-1252" in caplog.text


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        ("- name: HGUC\n  where: [nc_ratio >= 0.7, atypia > 0.5]", ".yaml"),
        ("classes:\n HGUC:\n  Where: nc_ratio ≥ 0,7 and atypia>.5", ".yaml"),
        ("class,prompt,where\nHGUC,,nc_ratio >= 0.7\n,,atypia > 0.5\n,,atypia > 0.5", ".csv"),
        ("class,criteria\nHGUC,nc_ratio >= 0.7; atypia > 0.5", ".csv"),
    ],
)
def test_a_class_takes_criteria_and_writes_them_back(load, content, suffix):
    vocabulary = load(content, suffix)
    assert vocabulary.classes[0].where == (Criterion("nc_ratio", ">=", 0.7), Criterion("atypia", ">", 0.5))
    assert load(to_yaml(vocabulary)).classes[0].where == vocabulary.classes[0].where


def test_a_grade_is_read_and_written_back_and_a_class_may_be_named_like_a_key(load):
    vocabulary = load("- Grade 2: [x]\n- Sphere: [y]\n- {name: LSIL, grade: Low}")
    grades = [(c.name, c.grade) for c in load(to_yaml(vocabulary)).classes]
    assert grades == [("Grade 2", "high"), ("Sphere", "high"), ("LSIL", "low")]
    assert load("class,prompt,grade\nLSIL,,low", ".csv").classes[0].grade == "low"


def test_a_bare_list_of_names(load):
    assert [c.name for c in load("- No\n- 1.10\n- 乳头状癌\n- High N:C ratio").classes] == [
        "No",
        "1.10",
        "乳头状癌",
        "High N:C ratio",
    ]


def test_a_domain_brings_its_benign_and_background_classes_only(load):
    names = [c.name for c in load("domain: thyroid\nclasses: [Mine, macrophage]").classes]
    assert "Debris" in names and "Follicular cell" in names
    assert "Papillary carcinoma" not in names and "Macrophage" not in names


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}x]\n" for i in range(1, 12))
FAULTS = {
    "classes:\n  - name: A\n    promts: [x]": "line 3: unknown key 'promts'. Did you mean 'prompts'",
    "classes:\n  - nmae: A": "line 2: unknown key 'nmae'",
    "classes:\n  - A\n  - a": "line 3: class 'a' is already on line 2",
    "classes:\n  - name: A\n    name: B": "line 3: `name` appears twice",
    "domain: thyriod\nclasses: [A]": "line 1: 'thyriod' is not known here. Did you mean 'thyroid'",
    "classes:\n  - Tumour: large cell": "line 2: .* could be a name",
    "classes:\n  - name: A\n    color: reddish": "line 3: 'reddish' is not a colour",
    "- name: A\n  where:\n  - nc_ration > 0.7": "line 3: .* Did you mean 'nc_ratio'",
    "- name: A\n  where: [nc_ratio > 0,7]": "line 2: '7' is not a criterion",
    "classes: [A\nrole: x: y": "line 2",
    "format: 99\nclasses: [A]\nnovelty: 1": "newer wsi-screen",
    "": "empty",
    "classes: []": "missing or empty",
    "[" * 100_000: "nest",
    "[" * 30 + "]" * 30: "nested more than",
    BOMB: "expands to more than",
    json.dumps([str(n) for n in range(501)]): "501 classes",
    json.dumps([{"name": "A", "prompts": [str(n) for n in range(201)]}]): "more than 200 prompts",
    "#" * 9_000_000: "limit of 8 MB",
}


@pytest.mark.parametrize(("content", "message"), FAULTS.items(), ids=FAULTS.values())
def test_a_fault_is_named_with_its_place(load, content, message):
    with pytest.raises(VocabularyError, match=rf"v\.yaml.*{message}"):
        load(content)


PIECES = [
    "classes",
    "name",
    "prompts",
    "text",
    "lesson",
    "where",
    ": ",
    "- ",
    "\n",
    "  ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a ",
    "*a",
    "<<",
    "x",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_refused_cleanly(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzz.yaml"
    path.write_text("".join(pieces))
    with suppress(VocabularyError):
        assert all(c.name for c in load_vocabulary(path).classes)


TEXT = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1).map(tidy).filter(bool)


@given(TEXT, st.lists(TEXT, min_size=1, max_size=3))
def test_what_is_written_reads_back_the_same(tmp_path_factory, name, prompts):
    vocabulary = Vocabulary("round", (CellClass(name, prompts_by_attribute={"cell": tuple(prompts)}),))
    path = tmp_path_factory.getbasetemp() / "round.yaml"
    path.write_text(to_yaml(vocabulary), encoding="utf-8")
    assert load_vocabulary(path) == vocabulary


@pytest.mark.parametrize("name", bank_names())
def test_a_shown_bank_reads_back_the_same(name):
    assert from_yaml(to_yaml(load_vocabulary(name)), name) == load_vocabulary(name)


def test_a_class_is_for_every_model_unless_it_names_some_and_morph_inherits_from_lite(load):
    vocabulary = load("[A, {name: B, models: lite, text: {lite: b}}, {name: C, models: cytospm}]")
    texts = {
        model: "".join(c.text_for(model) for c in vocabulary.for_architecture(model).classes)
        for model in ("lite", "morph", "cytospm", "another")
    }
    assert texts == {"lite": "Ab", "morph": "Ab", "cytospm": "AC", "another": "A"}


def test_the_banks_hold_the_papers_categories():
    base = [c for domain in DOMAINS for c in bank(domain).for_architecture("cytospm").classes]
    novel = [c for name in bank_names() if name.endswith("-novel") for c in bank(name).classes]
    assert (len(base), len(novel)) == (30, 9)
    assert {c.text_for("cytospm") for c in base} == set(
        read_spec(bundled("models") / "cytospm").trained_texts
    )
    assert all(11 <= len(c.prompts) <= 23 for c in base + novel)


def test_lite_claims_no_thyroid_urinary_or_serous_diagnosis():
    spec = read_spec(bundled("models") / "lite")
    banks = [
        bank(name) for name in bank_names() if name.startswith(("thyroid", "urinary", "serous", "novel"))
    ]
    assert not [
        c
        for b in banks
        for c in b.classes
        if c.role == "abnormal" and spec.was_trained_on(c.text_for("lite"))
    ]


def test_the_authors_prompt_file(load):
    prompts = {"Thyroid gland-PTC": ["first"], "Urine-AUC": ["second"], "Thyroid gland-AUC": ["third"]}
    document = json.dumps({"description": "their layout", "prompts": prompts})
    with pytest.raises(VocabularyError, match="--domain"):
        load(document, ".json")
    papillary, atypia = load(document, ".json", "Thyroid").classes[:2]
    assert papillary.prompts == ("first",) and "(AUS; Bethesda III)" in atypia.text_for("cytospm")


def test_a_sheet_of_too_many_classes_is_refused_at_the_first_of_them(tmp_path):
    (path := tmp_path / "many.csv").write_text("class,prompt\n" + "".join(f"c{n},dark\n" for n in range(900)))
    with pytest.raises(VocabularyError, match="line 502: there are more than 500 classes"):
        load_vocabulary(path)


@pytest.mark.parametrize("domain", ["cervical", "urinary", "respiratory", "serous", "thyroid"])
def test_a_vocabulary_has_the_categories_of_its_domain(tmp_path, domain):
    (path := tmp_path / "mine.yaml").write_text(f"{{domain: {domain}, competitors: false, classes: [Odd]}}")
    mine = load_vocabulary(path)
    assert len(mine.classes) == 1 and len(mine.categories) >= 6
    path.write_text(to_yaml(mine))
    assert load_vocabulary(path) == mine
