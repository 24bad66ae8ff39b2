"""A screening preset, as in `pipelines/`. The command's own options override it."""

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from wsi_screen.presets import Preset


class Pipeline(Preset):
    model: str | None = None
    model_mpp: PositiveFloat | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    plane: NonNegativeInt | None = None
    icc: bool | None = None
    lossless: bool | None = None
    report: bool | None = None
    gzip: bool | None = None

    device: str | None = None
    threads: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    compiled: bool | None = None
    fast_reader: bool | None = None
    workers: PositiveInt | None = None
    scheduler: str | None = None
    slurm: dict[str, Any] | None = None
    """Arguments of dask_jobqueue.SLURMCluster, and the number of `jobs`."""
