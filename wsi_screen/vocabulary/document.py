"""YAML or JSON as a tree in which every value is text and knows its line.

`yaml.safe_load` would turn a class called `No` or `1.10` into something else, lose the lines that messages
name, and expand aliases without limit. The repairs are kept because version 0.1 reads such files, so users
have them: tabs and no-break spaces in indents, `color: #d62728` (a comment, to YAML), JSON's escape pairs for
rare characters, and an unquoted `name: Bethesda VI: Malignant`.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from wsi_screen.errors import VocabularyError

MAX_DEPTH = 20
MAX_VALUES = 400_000
"""Counted with every alias expanded."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_REPAIRS = 200
_KEY_AND_VALUE = re.compile(r"(\s*(?:-\s+)?[^\s:'\"\[{][^:]*:\s+)([^\s'\"\[{].*?)(\s+#.*)?$")
_BARE_COLOUR = re.compile(r"^(\s*(?:-\s+)?colou?r\s*:\s+)(#[0-9a-f]{3,6})\b", re.I | re.M)
_SURROGATE_PAIR = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.I)


@dataclass(frozen=True)
class Node:
    where: str
    value: "str | list[Node] | tuple[tuple[Node, Node], ...]"
    """Text, a list, or a mapping's pairs."""
    size: int = 1
    depth: int = 0

    def error(self, message: str) -> VocabularyError:
        return VocabularyError(f"{self.where}: {message}")


def parse_document(text: str, path: Path) -> Node:
    text = text.replace("\u00a0", " ")
    if "\t" in text:  # YAML forbids tabs in indents, and editors give them either width
        with suppress(VocabularyError):
            return _parse(text.expandtabs(2), path)
    return _parse(text.expandtabs(4), path)


def _parse(text: str, path: Path) -> Node:
    text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    lines = _BARE_COLOUR.sub(r'\1"\2"', text).split("\n")
    for _ in range(_MAX_REPAIRS):
        try:
            return _build(yaml.parse("\n".join(lines), _LOADER), path)
        except yaml.MarkedYAMLError as error:
            line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
            match = _KEY_AND_VALUE.match(lines[line])
            if "mapping values are not allowed" not in str(error.problem) or not match or ":" not in match[2]:
                raise VocabularyError(
                    f"{path}, line {line + 1}: {error.problem}. Check the indentation, and put quotes round "
                    "text that contains punctuation."
                ) from None
            lines[line] = match[1] + json.dumps(match[2], ensure_ascii=False)  # `name: VI: Malignant`
        except yaml.YAMLError:
            raise VocabularyError(f"{path}: holds control characters. Save it as plain text.") from None
    raise VocabularyError(f"{path}: too many unquoted values contain a colon. Put quotes round them.")


def _build(events: Iterator[yaml.Event], path: Path) -> Node:
    """From the parser's events, so that limits apply before anything large exists."""
    anchors: dict[str | None, Node] = {}

    def build(event: yaml.NodeEvent, depth: int) -> Node:
        node = Node(f"{path}, line {event.start_mark.line + 1 if event.start_mark else 1}", "")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise node.error(f"*{event.anchor} refers to no anchor. Put quotes round it if it is text.")
            node = anchors[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            node = Node(node.where, "" if not event.style and event.value in ("~", "null") else event.value)
        elif depth < MAX_DEPTH:
            children, size = [], 1
            while isinstance(inner := next(events), yaml.NodeEvent):
                children.append(build(inner, depth + 1))
                if (size := size + children[-1].size) > MAX_VALUES:
                    raise node.error(f"expands to more than {MAX_VALUES:,} values. Use fewer aliases.")
            value = _merged(children) if isinstance(event, yaml.MappingStartEvent) else children
            node = Node(node.where, value, size, 1 + max((child.depth for child in children), default=0))
        if depth + max(node.depth, 1) > MAX_DEPTH:
            raise node.error(f"nested more than {MAX_DEPTH} levels deep. A vocabulary needs five.")
        anchors[event.anchor] = node
        return node

    documents = (build(event, 0) for event in events if isinstance(event, yaml.NodeEvent))
    roots = [root for root in documents if root.value]
    if not roots:
        raise VocabularyError(f"{path}: the file is empty. List some classes under `classes:`.")
    if len(roots) > 1:
        raise roots[1].error("a second document starts here. Remove the `---` above it.")
    return roots[0]


def _merged(children: list[Node]) -> tuple[tuple[Node, Node], ...]:
    """A mapping's pairs, with YAML's `<<: *defaults` applied."""
    pairs = list(zip(children[::2], children[1::2], strict=True))
    stated = [(key, value) for key, value in pairs if key.value != "<<"]
    for sources in (value for key, value in pairs if key.value == "<<"):
        for source in sources.value if isinstance(sources.value, list) else [sources]:
            if not isinstance(source.value, tuple):
                raise source.error("`<<` takes a mapping. Remove it.")
            taken = {key.value for key, _ in stated if isinstance(key.value, str)}
            stated += [
                (k, v) for k, v in source.value if not isinstance(k.value, str) or k.value not in taken
            ]
    return tuple(stated)
