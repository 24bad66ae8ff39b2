"""List, edit and save vocabularies."""

from dataclasses import replace
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from wsi_screen.errors import UsageError
from wsi_screen.files import tidy
from wsi_screen.outputs.report.classes import FLAGGED_ROLES
from wsi_screen.outputs.report.measures import parse_measure
from wsi_screen.query.teach.learning import withdraw
from wsi_screen.viewer.opened import Scored
from wsi_screen.viewer.routes.shared import Here, TheSlide, TheWorkspace, answer, download
from wsi_screen.vocabulary.criteria import MEASUREMENTS
from wsi_screen.vocabulary.schema import MAX_PROMPTS_PER_CLASS, CellClass, Vocabulary
from wsi_screen.vocabulary.writing import to_yaml

router = APIRouter()


class Edit(Here):
    name: str
    role: Literal["abnormal", "organism", "benign", "background"]
    prompts: list[str] = Field(max_length=MAX_PROMPTS_PER_CLASS)
    where: list[str] = Field([], max_length=50)
    is_new: bool = False
    is_removed: bool = False


@router.get("/vocabularies")
def vocabularies(workspace: TheWorkspace, vocab: str | None = None) -> Response:
    choices = workspace.vocabularies.choices(workspace.folders.values(), vocab)
    return answer([{"label": label, "entries": list(names.items())} for label, names in choices.items()])


@router.post("/vocabulary/edit")
def edit(workspace: TheWorkspace, given: Edit) -> Response:
    before, name = workspace.scored(given.slide, given.vocab), tidy(given.name)
    edition = workspace.vocabularies.derive(before.edition, _edited(before.edition.vocabulary, name, given))
    after = before.slide.scored(edition)
    workspace.vocabularies.keep(edition)  # only now, since the model may have refused it
    counts = {"before": _count(before, name), "after": _count(after, name)}
    return answer({"vocab": edition.key, "name": name} | counts)


@router.post("/vocabulary/save")
def save(workspace: TheWorkspace, here: Here) -> Response:
    return answer(
        {"path": str(workspace.vocabularies.save(workspace.scored(here.slide, here.vocab).edition))}
    )


@router.get("/vocabulary.yaml")
def as_yaml(scored: TheSlide) -> Response:
    vocabulary = scored.edition.vocabulary
    return download(f"{vocabulary.name}.yaml", to_yaml(vocabulary), "application/yaml")


def _edited(vocabulary: Vocabulary, name: str, edit: Edit) -> Vocabulary:
    classes, index = list(vocabulary.classes), vocabulary.index_of(name)
    if edit.is_new and index is not None:
        raise UsageError(f"{classes[index].name!r} already goes by that name. Edit it, or choose another.")
    if edit.is_removed:
        rest = withdraw(vocabulary, [name])
        # A saved vocabulary that names a domain is given that domain's benign classes again when it is read.
        domain = rest.domain if edit.role in FLAGGED_ROLES else None
        return replace(rest, classes=tuple(c for c in rest.classes if c.name != name), domain=domain)
    if index is None:
        index, classes = len(classes), [*classes, CellClass(name)]
    classes[index] = replace(
        classes[index],
        role=edit.role,
        prompts_by_attribute=_regrouped(classes[index], [tidy(prompt) for prompt in edit.prompts]),
        where=tuple(parse_measure(text, MEASUREMENTS) for text in edit.where),
    )
    return replace(vocabulary, classes=tuple(classes))


def _regrouped(cell_class: CellClass, prompts: list[str]) -> dict[str, tuple[str, ...]]:
    """The editor shows a plain list. Prompts that stay keep their attribute, such as `nucleus`."""
    groups = {
        attribute: tuple(prompt for prompt in own if prompt in prompts)
        for attribute, own in cell_class.prompts_by_attribute.items()
    }
    home = "other" if any(groups) else ""
    groups[home] = (*groups.get(home, ()), *(p for p in prompts if p not in cell_class.prompts))
    return {attribute: own for attribute, own in groups.items() if own}


def _count(scored: Scored, name: str) -> int:
    return next((entry["count"] or 0 for entry in scored.summary["classes"] if entry["name"] == name), 0)
