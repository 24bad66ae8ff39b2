"""A store as seen through an embedding that `embed` added."""

from typing import TYPE_CHECKING

from wsi_screen.errors import SlideError
from wsi_screen.query.encoded import EncodedSlide

if TYPE_CHECKING:
    from wsi_screen.slides.slide import Slide


def slide_of(encoded: EncodedSlide) -> "Slide":
    if (slide := encoded.open_slide()) is None:
        raise SlideError(
            f"{encoded.provenance.slide['path']}: crops need the slide, which is gone or has changed. If it "
            "has moved, `run` it from its new place with the same --out, which encodes nothing again."
        )
    return slide
