"""What the routes have in common."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from queue import SimpleQueue
from threading import Event, Thread
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from wsi_screen.cohort.tasks import cause_of
from wsi_screen.viewer.case import Case
from wsi_screen.viewer.workspace import Workspace

Progress = Callable[[int, int], None]
"""Takes the number of slides that are done, and of all."""


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


def case_of(workspace: TheWorkspace, slide: str, vocab: str | None = None) -> Case:
    return workspace.case(slide, workspace.edition(slide, vocab))


TheCase = Annotated[Case, Depends(case_of)]


class Here(BaseModel):
    """The slide and the vocabulary on screen."""

    slide: str
    vocab: str | None = None


def answer(content: object) -> Response:
    """FastAPI would first walk through all of it, which takes longer than making it."""
    return Response(json.dumps(content, allow_nan=False), media_type="application/json")


def download(name: str, text: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return Response(text.encode(errors="replace"), 200, {"Content-Disposition": disposition}, media_type)


def answer_slowly(work: Callable[[Progress], Any]) -> Response:
    """A line of progress for each slide, and then the answer. The work stops if the page stops listening."""
    messages, abandoned = SimpleQueue[dict[str, Any]](), Event()

    def progress(done: int, of: int) -> None:
        if abandoned.is_set():
            raise CancelledError
        messages.put({"done": done, "of": of})

    def run() -> None:
        try:
            messages.put({"answer": work(progress)})
        except Exception as failure:
            messages.put({"error": cause_of(failure)})

    def lines() -> Iterator[str]:
        Thread(target=run, daemon=True).start()
        try:
            while "done" in (message := messages.get()):
                yield json.dumps(message) + "\n"
            yield json.dumps(message) + "\n"
        finally:
            abandoned.set()

    return StreamingResponse(lines(), media_type="application/x-ndjson")
