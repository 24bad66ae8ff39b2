"""A screening preset, as in `pipelines/`. The command's declared options override it."""

from typing import Any, Optional

from pydantic import Field, PositiveFloat, PositiveInt, create_model

from wsi_screen.options import OPTIONS
from wsi_screen.presets import Preset


class _Tuning(Preset):
    """What only a preset can set."""

    threads: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    compiled: bool | None = None
    fast_reader: bool | None = None
    windows: bool | None = None
    wait_minutes: PositiveFloat | None = None
    """How long a cluster may be without workers."""
    slurm: dict[str, Any] | None = None
    """Arguments of dask_jobqueue.SLURMCluster, and the number of `jobs`."""


_SHARED: dict[str, Any] = {
    name: (Optional[declared.type], Field(None, **{k: v for k, v in limits.items() if k != "preset"}))  # noqa: UP045
    for name, declared in OPTIONS.items()
    if (limits := declared.metadata["preset"])
}
Pipeline = create_model("Pipeline", __base__=_Tuning, **_SHARED)
