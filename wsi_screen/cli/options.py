"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

OUT = Path("wsi-screen-out")

Domain = Annotated[
    str | None, Option(metavar="NAME", help="cervical, urinary, respiratory, serous or thyroid.")
]
Vocab = Annotated[
    str | None, Option(metavar="FILE", help="A vocabulary (YAML, JSON or CSV), or a built-in bank's name.")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where results go, a folder for each slide.")]
Model = Annotated[
    str | None, Option(metavar="NAME_OR_PATH", help="auto (the default), lite, cytospm, or a model's path.")
]
Mpp = Annotated[
    float | None, Option(metavar="X", help="The slide's pixel size in µm, if the file lacks it or is wrong.")
]
ModelMpp = Annotated[float | None, Option(metavar="X", help="The pixel size that the network is fed.")]
Roi = Annotated[
    Path | None, Option(metavar="FILE.geojson", help="Screen only inside these QuPath annotations.")
]
MinScore = Annotated[
    float | None, Option(metavar="S", help="Cells below it are unclassified. Default: the model's.")
]
Device = Annotated[str | None, Option(metavar="D", help="auto (the default), cpu, cuda or cuda:N.")]
Workers = Annotated[int | None, Option(metavar="N", help="Start a local cluster of N workers.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use a Dask cluster that shares this file system.")
]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="Name of the result files. Default: the vocabulary's.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write no HTML report.")]
Gzip = Annotated[bool, Option("--gzip", help="Compress the full GeoJSON; QuPath reads it as it is.")]
NoCrop = Annotated[
    bool, Option("--no-crop", help="Use the coordinates of a slide opened in QuPath with --no-crop.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
