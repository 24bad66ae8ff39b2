import pytest

from wsi_screen.heads.adapter import clauses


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
