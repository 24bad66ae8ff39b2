"""A vocabulary kept in a spreadsheet: a row for each prompt."""

from pathlib import Path

from wsi_screen.errors import VocabularyError
from wsi_screen.qupath import class_key
from wsi_screen.sheets import read_sheet
from wsi_screen.vocabulary.document import Node
from wsi_screen.vocabulary.schema import MAX_FILE_MB

_COLUMNS = {
    "class": ["name", "class name", "classes"],
    "attribute": ["attributes"],
    "prompt": ["prompts"],
    "role": [],
    "text": [],
    "color": ["colour"],
    "domain": [],
}


def sheet_document(path: Path) -> Node:
    """The tree that the same vocabulary in YAML would give."""
    rows = read_sheet(path, _COLUMNS, ["class", "prompt"], max_mb=MAX_FILE_MB, error=VocabularyError)
    top: dict[str, Node] = {}
    classes: dict[str, dict[str, Node]] = {}
    prompts: dict[str, list[tuple[Node, Node]]] = {}
    name = ""
    for row in rows:
        name = row["class"] or name  # merged cells leave the name on the first row only
        if not name:
            raise VocabularyError(f"{row.where}: this prompt has no class. Fill in the class column.")
        fields = classes.setdefault(class_key(name), {"name": Node(row.where, name)})
        pair = (Node(row.where, row["attribute"]), Node(row.where, row["prompt"]))
        prompts.setdefault(class_key(name), []).append(pair)
        for column, target in (("role", fields), ("text", fields), ("color", fields), ("domain", top)):
            if row[column]:
                first = target.setdefault(column, Node(row.where, row[column]))
                if str(first.value).casefold() != row[column].casefold():
                    raise VocabularyError(
                        f"{row.where}: {column} was {first.value!r} above. Make them agree."
                    )
    entries = [
        _mapping(fields["name"].where, fields | {"prompts": Node(fields["name"].where, tuple(prompts[key]))})
        for key, fields in classes.items()
    ]
    return _mapping(str(path), top | {"classes": Node(str(path), entries)})


def _mapping(where: str, fields: dict[str, Node]) -> Node:
    return Node(where, tuple((Node(value.where, key), value) for key, value in fields.items()))
