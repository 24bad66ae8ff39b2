"""List, edit, restore and save vocabularies."""

from dataclasses import replace
from itertools import chain
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from wsi_screen.files import tidy
from wsi_screen.review.editions import Edition, edited
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.routes.shared import Here, TheWorkspace, answer, case_of, download
from wsi_screen.viewer.workspace import Workspace
from wsi_screen.vocabulary.criteria import CLASS_COLUMNS, check_sense
from wsi_screen.vocabulary.prose import parse_criteria, split_criteria
from wsi_screen.vocabulary.schema import MAX_PROMPTS_PER_CLASS

router = APIRouter()


class Named(Here):
    name: str


class Edit(Named):
    role: Literal["abnormal", "organism", "benign", "background"]
    prompts: list[str] = Field(max_length=MAX_PROMPTS_PER_CLASS)
    where: list[str] = Field([], max_length=50)
    is_new: bool = False


class Restored(Here):
    key: str


@router.get("/vocabularies")
def vocabularies(workspace: TheWorkspace) -> Response:
    choices = workspace.vocabularies.choices(workspace.folders.values())
    return answer([{"label": label, "names": names} for label, names in choices.items()])


@router.post("/vocabulary/edit")
def edit(workspace: TheWorkspace, given: Edit) -> Response:
    before = case_of(workspace, given.slide, given.vocab)
    prompts, stated = zip(
        ("", ()), *(split_criteria(text, CLASS_COLUMNS) for text in given.prompts), strict=True
    )
    where = [criterion for text in given.where for criterion in parse_criteria(text, CLASS_COLUMNS)]
    where += chain(*stated)  # a prompt may hold criteria, as a question may
    check_sense(where)
    said: dict[str, Any] = given.model_dump(include={"role", "is_new"}) | {
        "prompts": list(filter(None, prompts))
    }
    return _changed(
        workspace, before, edited(before.shown.edition, given.name, where=where, **said), given.name
    )


@router.post("/vocabulary/remove")
def remove(workspace: TheWorkspace, given: Named) -> Response:
    before = case_of(workspace, given.slide, given.vocab)
    return _changed(workspace, before, workspace.desk.remove(before.shown.edition, given.name), given.name)


def _changed(workspace: Workspace, before: Case, edition: Edition, name: str) -> Response:
    after, name = workspace.change(before.shown.slide.name, edition), tidy(name)
    return answer({"name": name, "before": before.counts.get(name, 0), "after": after.counts.get(name, 0)})


@router.get("/vocabulary/versions")
def versions(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    source = workspace.source(workspace.slide(slide).folder, vocab)
    first, current = source.edition, workspace.vocabularies.current(source)
    kept = {v.key: v._asdict() for v in workspace.desk.versions() if v.origin == first.origin}
    kept.setdefault(first.key, {"key": first.key, "note": first.note, "at": ""})
    listed = [
        v | {"note": v["note"] or v["name"], "isCurrent": key == current.key} for key, v in kept.items()
    ]
    return answer({"origin": first.origin, "versions": listed})


@router.post("/vocabulary/restore")
def restore(workspace: TheWorkspace, given: Restored) -> Response:
    first = workspace.source(workspace.slide(given.slide).folder, given.vocab).edition
    edition = first if given.key == first.key else workspace.vocabularies.version(given.key)
    workspace.change(given.slide, replace(edition, parent=first))  # so that the first stays within reach
    return answer({})


@router.post("/vocabulary/save")
def save(workspace: TheWorkspace, here: Here) -> Response:
    return answer({"path": str(workspace.desk.save(workspace.edition(here.slide, here.vocab)))})


@router.get("/vocabulary.yaml")
def as_yaml(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Response:
    edition = workspace.edition(slide, vocab)
    return download(f"{edition.vocabulary.name}.yaml", edition.yaml, "application/yaml")
