import pytest
import shapely

from tests.support import annotation, write_features
from wsi_screen.errors import UsageError
from wsi_screen.qupath import PREDICTED_MEASUREMENT, class_code, parents_of, read_labels, read_region

SLIDE = shapely.box(0, 0, 100, 100)
LEFT, TOP = shapely.box(0, 0, 50, 100), shapely.box(0, 0, 100, 20)


def written(tmp_path, *features):
    return write_features(tmp_path / "objects.geojson", list(features))


def with_properties(**properties):
    feature = annotation(LEFT, "High N:C")
    return feature | {"properties": feature["properties"] | properties}


@pytest.mark.parametrize(
    ("drawn", "area"),
    [
        ([(LEFT, "Tumor"), (TOP, "Ignore*")], 4000),
        ([(TOP, "Ignore*: Fold"), (LEFT, "Region*")], 4000),
        ([(TOP, "Ignore*")], 8000),
        ([(LEFT, None), (TOP, "Region*")], 6000),
    ],
)
def test_ignored_areas_are_taken_out_of_a_region(tmp_path, drawn, area):
    assert read_region(written(tmp_path, *(annotation(*item) for item in drawn)), SLIDE).area == area


@pytest.mark.parametrize(
    ("properties", "verdicts"),
    [
        ({}, [True]),
        ({"classification": {"names": ["Region*", "Mine"]}}, []),
        ({"measurements": {PREDICTED_MEASUREMENT: float(class_code("high n\u2236c"))}}, []),
        ({"measurements": [{"name": PREDICTED_MEASUREMENT, "value": class_code("High N:C")}]}, []),
        ({"measurements": {PREDICTED_MEASUREMENT: class_code("High N:C")}, "isLocked": True}, [True]),
        ({"measurements": {PREDICTED_MEASUREMENT: class_code("LSIL")}, "objectType": "cell"}, [True]),
        ({"metadata": {"predicted": "High N: C"}, "objectType": "detection"}, []),
        ({"measurements": {"Score": 0.9}, "objectType": "detection"}, [None]),
    ],
)
def test_a_label_is_a_persons_only_if_drawn_changed_or_locked(tmp_path, properties, verdicts):
    labels = read_labels(written(tmp_path, with_properties(**properties)))
    assert [item.is_persons for item in labels] == verdicts


@pytest.mark.parametrize("classification", [{"names": "LSIL"}, {"names": ["A", 1]}, {"color": [1, 2, 3]}, 7])
def test_a_class_that_cannot_be_parsed_is_refused(tmp_path, classification):
    with pytest.raises(UsageError, match="no name that can be read"):
        read_labels(written(tmp_path, with_properties(classification=classification)))


def test_a_derived_class_names_its_parents_nearest_first():
    assert parents_of("High N:C: Positive") == ["High N:C", "High N"]
