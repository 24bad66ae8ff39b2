"""From a document's tree to a Vocabulary: generous about form, strict about meaning.

Each shorthand taken here is one that docs/vocabularies.md promises.
"""

import base64
import difflib
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from wsi_screen.errors import UsageError, suggestion
from wsi_screen.files import tidy
from wsi_screen.paths import bundled
from wsi_screen.qupath import class_key
from wsi_screen.sheets import parse_number
from wsi_screen.vocabulary import schema
from wsi_screen.vocabulary.criteria import CLASS_COLUMNS, Criterion
from wsi_screen.vocabulary.document import Node
from wsi_screen.vocabulary.lessons import parse_lessons
from wsi_screen.vocabulary.lexicon import names_of, words_of
from wsi_screen.vocabulary.prose import parse_criteria
from wsi_screen.vocabulary.schema import Adequacy, CellClass, Lesson, Vocabulary

_CLASS_KEYS = (
    "name",
    "text",
    "role",
    "color",
    "prompts",
    "aliases",
    "models",
    "lesson",
    "where",
    "grade",
    "from_examples",
)
_TOP_KEYS = (
    *("classes", "domain", "system", "description", "adequacy", "categories", "competitors", "glossary"),
    *("format", "taught_with", "lessons"),
)
_OTHER_SPELLINGS = {"colour": "color", "prompt": "prompts"}


def parse_vocabulary(root: Node, name: str) -> Vocabulary:
    if not isinstance(root.value, tuple):
        return Vocabulary(name, parse_classes(root))
    version = next((value for key, value in root.value if _key(key) == "format"), None)
    if version and _count(version) > schema.FORMAT_VERSION:
        raise version.error("this vocabulary was written by a newer wsi-screen. Upgrade to use it.")
    fields = _fields(root, _TOP_KEYS, required=["classes"])
    words = {key: text_of(fields[key]) for key in ("system", "description", "taught_with") if key in fields}
    vocabulary = Vocabulary(
        name,
        parse_classes(fields["classes"]),
        domain=_choice(fields["domain"], schema.DOMAINS) if "domain" in fields else None,
        system=words.get("system"),
        description=words.get("description"),
        adequacy=_adequacy(fields["adequacy"]) if "adequacy" in fields else None,
        categories=tuple(map(text_of, _items(fields["categories"]))) if "categories" in fields else (),
        is_complete="competitors" in fields and not _is_true(fields["competitors"]),
        glossary=parse_glossary(fields["glossary"]) if "glossary" in fields else {},
        taught_with=words.get("taught_with"),
        lessons=parse_lessons(fields["lessons"]) if "lessons" in fields else (),
    )
    if not vocabulary.taught_with and (vocabulary.lessons or any(c.lesson for c in vocabulary.classes)):
        raise root.error("it has lessons but no `taught_with`. Restore that line, or teach it again.")
    return vocabulary


def parse_classes(node: Node) -> tuple[CellClass, ...]:
    if isinstance(node.value, tuple) and not any(_key(key) == "name" for key, _ in node.value):
        entries = [(key, _class_under_its_name(key, value)) for key, value in node.value]
    else:
        entries = [(item, _class(item)) for item in _items(node)]
    if not 0 < len(entries) <= schema.MAX_CLASSES:
        raise node.error(f"there are {len(entries)} classes. List between 1 and {schema.MAX_CLASSES}.")
    seen: dict[str, Node] = {}
    for item, cell_class in entries:
        if class_key(cell_class.name) in seen:
            first = seen[class_key(cell_class.name)].where.rsplit(", ", 1)[-1]
            raise item.error(f"class {cell_class.name!r} is already on {first}. Merge or rename them.")
        seen[class_key(cell_class.name)] = item
        if len(cell_class.prompts) > schema.MAX_PROMPTS_PER_CLASS:
            raise item.error(f"more than {schema.MAX_PROMPTS_PER_CLASS} prompts. About 20 are enough.")
    return tuple(cell_class for _, cell_class in entries)


def parse_glossary(node: Node) -> dict[str, str]:
    """A description may be a list of phrases."""
    if not isinstance(node.value, tuple) or len(node.value) > schema.MAX_GLOSSARY_TERMS:
        raise node.error(f"expected up to {schema.MAX_GLOSSARY_TERMS:,} lines like `term: its description`.")
    terms: dict[str, str] = {}
    for key, value in node.value:
        if (term := text_of(key)).casefold() in map(str.casefold, terms):
            raise key.error(f"the term {term!r} appears twice. Keep one description.")
        terms[term] = text_of(replace(value, value=", ".join(map(text_of, _items(value)))))
        if not terms[term] or not all(map(words_of, names_of(term))):
            raise key.error("a term needs a name and a description, like `tadpole: very elongated cell`.")
    return terms


def text_of(node: Node) -> str:
    if isinstance(node.value, tuple) and len(node.value) == 1:  # `- ratio: high` was meant as text
        key, value = node.value[0]
        return tidy(f"{text_of(key)}: {text_of(value)}")
    if not isinstance(node.value, str):
        raise node.error("expected one piece of text here. Put quotes round it.")
    if len(node.value) > schema.MAX_TEXT_CHARACTERS:
        raise node.error(f"text longer than {schema.MAX_TEXT_CHARACTERS} characters. Shorten it.")
    return tidy(node.value)


def _class(node: Node) -> CellClass:
    if isinstance(node.value, tuple) and len(node.value) == 1:
        key, value = node.value[0]
        # `where` and `grade` are left out, being so close to names such as Sphere and Grade 2.
        if not difflib.get_close_matches(_key(key), {*_CLASS_KEYS} - {"where", "grade"}, cutoff=0.7):
            if not isinstance(value.value, str) or not value.value:
                return _class_under_its_name(key, value)
            raise node.error(
                f"{text_of(node)!r} could be a name, or a name and a prompt. Put quotes round a name; put "
                "prompts in [brackets]."
            )
    if not isinstance(node.value, tuple):
        return CellClass(text_of(node))
    fields = _fields(node, _CLASS_KEYS, required=["name"])
    if not text_of(fields["name"]):
        raise node.error("this class's name is blank. Give it one.")
    absent = Node(node.where, "")
    return CellClass(
        name=text_of(fields["name"]),
        role=_choice(fields["role"], schema.ROLES) if "role" in fields else "abnormal",
        text=_texts(fields["text"]) if "text" in fields else {},
        prompts_by_attribute=_prompts(fields.get("prompts", absent), ""),
        color=_color(fields["color"]) if "color" in fields else None,
        aliases=tuple(map(text_of, _items(fields.get("aliases", absent)))),
        models=tuple(_choice(item, _architectures()) for item in _items(fields.get("models", absent))),
        lesson=_lesson(fields["lesson"]) if "lesson" in fields else None,
        grade=_choice(fields["grade"], schema.GRADES) if "grade" in fields else "high",
        where=_criteria(fields.get("where", absent)),
        from_examples=_is_true(fields.get("from_examples")),
    )


def _class_under_its_name(name: Node, body: Node) -> CellClass:
    if isinstance(body.value, tuple) and any(
        difflib.get_close_matches(_key(key), _CLASS_KEYS, cutoff=0.8) for key, _ in body.value
    ):
        return _class(replace(body, value=((Node(name.where, "name"), name), *body.value)))
    return CellClass(text_of(name), prompts_by_attribute=_prompts(body, ""))


def _prompts(node: Node, attribute: str) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    if isinstance(node.value, tuple):
        parts = [_prompts(value, text_of(key).casefold()) for key, value in node.value]
    else:
        parts = [
            _prompts(item, attribute) if _holds_a_list(item) else {attribute: (text_of(item),)}
            for item in _items(node)
        ]
    for part in parts:
        for key, prompts in part.items():
            groups[key] = groups.get(key, ()) + tuple(filter(None, prompts))
    return groups


def _holds_a_list(node: Node) -> bool:
    if isinstance(node.value, tuple):
        return len(node.value) != 1 or not isinstance(node.value[0][1].value, str)
    return isinstance(node.value, list)


def _criteria(node: Node) -> tuple[Criterion, ...]:
    criteria: dict[Criterion, None] = {}
    for item in _items(node):
        try:
            criteria |= dict.fromkeys(parse_criteria(text_of(item), CLASS_COLUMNS, literal=True))
        except UsageError as error:
            raise item.error(str(error)) from None
        if len(criteria) > schema.MAX_CRITERIA_PER_CLASS:
            raise item.error(f"more than {schema.MAX_CRITERIA_PER_CLASS} criteria. Keep those that decide.")
    return tuple(criteria)


def _texts(node: Node) -> dict[str, str]:
    if isinstance(node.value, tuple):
        return {key: text_of(value) for key, value in _fields(node, ("default", *_architectures())).items()}
    return {"default": text_of(node)}


@cache
def _architectures() -> list[str]:
    return sorted(path.parent.name for path in bundled("models").glob("*/model.json"))


def _color(node: Node) -> str:
    text = f"rgb({','.join(map(text_of, node.value))})" if isinstance(node.value, list) else text_of(node)
    if digits := re.fullmatch("#?([0-9a-f]{6})", text.lower()):
        return f"#{digits[1]}"
    from PIL import ImageColor

    try:
        return "#" + bytes(ImageColor.getrgb(text)[:3]).hex()
    except ValueError:
        raise node.error(f'{text!r} is not a colour. Write it like "#d62728".') from None


def _adequacy(node: Node) -> Adequacy:
    required = ["description", "classes", "cells"]
    fields = _fields(node, (*required, "groups", "waived_by_atypia"), required=required)
    return Adequacy(
        description=text_of(fields["description"]),
        classes=tuple(map(text_of, _items(fields["classes"]))),
        cells=_count(fields["cells"]),
        groups=_count(fields["groups"]) if "groups" in fields else None,
        waived_by_atypia=_is_true(fields.get("waived_by_atypia")),
    )


def _lesson(node: Node) -> Lesson:
    keys = ("count", "text_weight", "bias", "weights")
    fields = _fields(node, keys, required=keys)
    try:
        data = base64.b64decode(str(fields["weights"].value))
        weights = struct.unpack(f"<{len(data) // 4}f", data)
    except (ValueError, struct.error):
        weights = ()
    if not weights or not all(map(math.isfinite, weights)):
        raise fields["weights"].error("the lesson's weights are damaged. Teach it again with --examples.")
    return Lesson(_count(fields["count"]), _number(fields["text_weight"]), _number(fields["bias"]), weights)


def _number(node: Node) -> float:
    value = parse_number(text_of(node))
    if value is None:
        raise node.error(f"{text_of(node)!r} is not a number. Correct it.")
    return value


def _is_true(node: Node | None) -> bool:
    return node is not None and _choice(node, ("true", "false", "yes", "no")) in ("true", "yes")


def _count(node: Node) -> int:
    if not re.fullmatch(r"[0-9]+(\.0)?|[0-9]{1,3}([, ][0-9]{3})+", text := text_of(node)):
        raise node.error(f"{text!r} is not a whole number. Write digits only.")
    return int(re.sub(r"\.0$|[, ]", "", text))


def _items(node: Node) -> list[Node]:
    items = node.value if isinstance(node.value, list) else [node]
    return [item for item in items if not isinstance(item.value, str) or tidy(item.value)]


def _key(node: Node) -> str:
    key = re.sub(r"[ -]", "_", text_of(node).casefold())
    return _OTHER_SPELLINGS.get(key, key)


def _fields(node: Node, known: Sequence[str], required: Sequence[str] = ()) -> dict[str, Node]:
    """A mapping's non-empty values by key."""
    if not isinstance(node.value, tuple):
        raise node.error(f"expected keys such as `{known[0]}:` here. Check the indentation.")
    fields: dict[str, Node] = {}
    for key, value in node.value:
        if _key(key) not in known:
            raise key.error(f"unknown key {text_of(key)!r}. {suggestion(_key(key), known)}")
        if _key(key) in fields:
            raise key.error(f"`{_key(key)}` appears twice. Merge them, or start a new class with `- `.")
        fields[_key(key)] = value
    fields = {key: value for key, value in fields.items() if value.value}
    if missing := [key for key in required if key not in fields]:
        raise node.error(f"`{missing[0]}` is missing or empty. Add it.")
    return fields


def _choice(node: Node, known: Sequence[str]) -> str:
    if (word := text_of(node).casefold()) not in known:
        raise node.error(f"{text_of(node)!r} is not known here. {suggestion(word, known)}")
    return word
