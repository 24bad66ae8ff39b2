import pytest

from wsi_screen.diagnoses import negatives_among, read_diagnoses
from wsi_screen.errors import UsageError


def column(tmp_path, name, values):
    rows = [f"s{place},{value}" + ",HSIL" * (name != "diagnosis") for place, value in enumerate(values)]
    (tmp_path / "d.csv").write_text(
        "\n".join([f"slide,{name}" + ",diagnosis" * (name != "diagnosis"), *rows])
    )
    return [getattr(row, name) for row in read_diagnoses(tmp_path / "d.csv")]


def test_a_table_as_excel_saves_it(tmp_path):
    text = "Audit 2024\r\n\r\nCase ID; Patient ;DIAGNOSIS;Split\r\nGröße 1;007; hsil ;Test\r\n;;;\r\n"
    (tmp_path / "d.csv").write_bytes(text.encode("cp1252"))
    [row] = read_diagnoses(tmp_path / "d.csv")
    assert (row.case, row.patient, row.diagnosis, row.split) == ("Größe 1", "007", "hsil", "test")


@pytest.mark.parametrize(
    "spellings", [("ASC-US", "ascus", "ASC US", "Asc_us", "ASC–US"), ("NILM", "nilm", "Negative", "NILM.")]
)
def test_spellings_of_one_diagnosis_are_one(tmp_path, spellings):
    assert set(column(tmp_path, "diagnosis", spellings)) == {spellings[0]}


def test_diagnoses_and_patients_that_only_look_alike_stay_apart(tmp_path):
    diagnoses = ["CIN I-II", "CIN III", "HPV+", "HPV-", "grade 1-2", "grade 12", "ASC-H", "ASC-US"]
    assert column(tmp_path, "diagnosis", diagnoses) == diagnoses
    assert column(tmp_path, "patient", ["1-11", "11-1", "P1", "p1", "n/a"]) == [
        "1-11",
        "11-1",
        "P1",
        "P1",
        "",
    ]


def test_what_is_no_diagnosis_is_blank(tmp_path):
    texts = ["", "?", "N/A", "#N/A", "pending", "Unsatisfactory", "Non-diagnostic", "Bethesda I", "-"]
    assert set(column(tmp_path, "diagnosis", texts)) == {""}


def test_negatives_are_those_named_and_those_that_say_so():
    diagnoses = [
        "nilm",
        "Benign nodule",
        "Bethesda II",
        "Bethesda III",
        "ASC-US",
        "non-neoplastic",
        "HSIL",
        "",
    ]
    assert negatives_among(diagnoses) == {"nilm", "Benign nodule", "Bethesda II", "non-neoplastic"}
    assert negatives_among(diagnoses, ["ascus"]) - negatives_among(diagnoses) == {"ASC-US"}
    with pytest.raises(UsageError, match=r"'LSIL'.*Did you mean 'HSIL'"):
        negatives_among(diagnoses, ["LSIL"])


def test_a_split_is_read_as_meant_or_refused_by_line(tmp_path):
    assert column(tmp_path, "split", ["Train", "VALIDATION", "test set", ""]) == ["train", "val", "test", ""]
    with pytest.raises(UsageError, match="line 3: the split is 'fold 2'"):
        column(tmp_path, "split", ["train", "fold 2"])
