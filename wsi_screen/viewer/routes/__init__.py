"""What the page can ask of the server."""

from wsi_screen.viewer.routes import (
    conclusions,
    decisions,
    gallery,
    marks,
    pixels,
    search,
    slide,
    teaching,
    vocabulary,
    worklist,
)

ROUTERS = [
    module.router
    for module in (
        worklist,
        slide,
        gallery,
        marks,
        search,
        pixels,
        decisions,
        conclusions,
        vocabulary,
        teaching,
    )
]
