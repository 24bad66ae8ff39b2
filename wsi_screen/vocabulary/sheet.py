"""A vocabulary kept in a spreadsheet: a row for each prompt."""

from collections import defaultdict
from pathlib import Path

from wsi_screen.errors import VocabularyError
from wsi_screen.qupath import class_key
from wsi_screen.sheets import read_sheet
from wsi_screen.vocabulary.document import Node
from wsi_screen.vocabulary.schema import MAX_CLASSES, MAX_FILE_MB, MAX_PROMPTS_PER_CLASS

_MAX_ROWS = MAX_CLASSES * MAX_PROMPTS_PER_CLASS
_COLUMNS = {
    "class": ["name", "class name", "classes"],
    "attribute": ["attributes"],
    "prompt": ["prompts"],
    "where": ["criterion", "criteria"],
    "role": ["roles"],
    "grade": [],
    "text": [],
    "color": ["colour"],
    "domain": [],
}


def sheet_document(path: Path) -> Node:
    """The tree that the same vocabulary in YAML would give."""
    required, several = ("class", ("prompt", "where")), ["prompt", "where"]
    rows = read_sheet(
        path,
        _COLUMNS,
        required,
        several=several,
        max_mb=MAX_FILE_MB,
        max_rows=_MAX_ROWS,
        error=VocabularyError,
    )
    top: dict[str, Node] = {}
    classes: dict[str, dict[str, Node]] = {}
    prompts: dict[str, list[tuple[Node, Node]]] = defaultdict(list)
    criteria: dict[str, list[Node]] = defaultdict(list)
    name = ""
    for row in rows:
        name = row["class"] or name  # merged cells leave the name on the first row only
        if not name:
            raise VocabularyError(f"{row.where}: this row has no class. Fill in the class column.")
        fields = classes.setdefault(class_key(name), {"name": Node(row.where, name)})
        if len(classes) > MAX_CLASSES:
            raise VocabularyError(f"{row.where}: there are more than {MAX_CLASSES} classes. List fewer.")
        attribute = Node(row.where, row["attribute"])
        prompts[class_key(name)] += [(attribute, Node(row.where, text)) for text in row.all("prompt")]
        criteria[class_key(name)] += [Node(row.where, text) for text in row.all("where")]
        for column in ("role", "grade", "text", "color", "domain"):
            target = top if column == "domain" else fields
            if row[column]:
                first = target.setdefault(column, Node(row.where, row[column]))
                if str(first.value).casefold() != row[column].casefold():
                    raise VocabularyError(
                        f"{row.where}: {column} was {first.value!r} above. Make them agree."
                    )
    for key, fields in classes.items():
        fields["prompts"] = Node(fields["name"].where, tuple(prompts[key]))
        fields["where"] = Node(fields["name"].where, criteria[key])
    entries = [_mapping(fields["name"].where, fields) for fields in classes.values()]
    return _mapping(str(path), top | {"classes": Node(str(path), entries)})


def _mapping(where: str, fields: dict[str, Node]) -> Node:
    return Node(where, tuple((Node(value.where, key), value) for key, value in fields.items()))
