"""A vocabulary as YAML that reads back the same."""

import base64
import struct
from dataclasses import asdict
from typing import Any

import yaml

from wsi_screen.vocabulary.lessons import lessons_document
from wsi_screen.vocabulary.schema import FORMAT_VERSION, CellClass, Vocabulary


def to_yaml(vocabulary: Vocabulary) -> str:
    document = {
        "format": FORMAT_VERSION if vocabulary.lessons else 1,
        "domain": vocabulary.domain,
        "competitors": False if vocabulary.is_complete else None,
        "system": vocabulary.system,
        "description": vocabulary.description,
        "taught_with": vocabulary.taught_with,
        "adequacy": _without_empty(asdict(vocabulary.adequacy)) if vocabulary.adequacy else None,
        "categories": list(vocabulary.categories),
        "glossary": dict(vocabulary.glossary),
        "classes": [_class(cell_class) for cell_class in vocabulary.classes],
        "lessons": lessons_document(vocabulary.lessons),
    }
    document = {key: value for key, value in document.items() if value or value is False}
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # ten times as fast, which lessons need
    return yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True, width=110)


def _class(cell_class: CellClass) -> dict[str, Any]:
    groups = {attribute: list(prompts) for attribute, prompts in cell_class.prompts_by_attribute.items()}
    entry = {
        "name": cell_class.name,
        "role": cell_class.role,
        "grade": cell_class.grade if cell_class.grade != "high" else None,
        "text": dict(cell_class.text),
        "color": cell_class.color,
        "aliases": list(cell_class.aliases),
        "models": list(cell_class.models),
        "where": list(map(str, cell_class.where)),
        "prompts": groups[""] if list(groups) == [""] else groups,
        "from_examples": cell_class.from_examples,
    }
    if lesson := cell_class.lesson:
        weights = base64.b64encode(struct.pack(f"<{len(lesson.weights)}f", *lesson.weights)).decode()
        entry["lesson"] = asdict(lesson) | {"weights": weights}
    return _without_empty(entry)


def _without_empty(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value}
