"""OpenVINO, set up for every network that runs on a CPU."""

import hashlib
import io
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wsi_screen.errors import OutputError
from wsi_screen.files import atomic
from wsi_screen.paths import cache_folder

_STARTING = threading.Lock()


def import_openvino() -> Any:
    """Without its model converter, which reports its import to a telemetry server."""
    converter = "openvino.tools.ovc"
    sys.modules.setdefault(converter, None)  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if sys.modules[converter] is None:
            del sys.modules[converter]
    return openvino


def cpu_runtime() -> Any:
    """The process's one `openvino.Core`, which computes in float32 and can be used from several threads.

    It is never freed. Each core gives its thread a stack for signal handlers, and unmaps it when freed. With
    several, the thread can be left with an unmapped stack, and the next Ctrl-C is a segmentation fault.
    """
    with _STARTING:
        return _started_core()


@cache
def _started_core() -> Any:
    openvino = import_openvino()
    core, pixels = openvino.Core(), openvino.opset13.parameter([1], np.uint8)
    # No pinning to cores, since other workers share this machine.
    core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False})
    # The bindings fill a C++ static on their first inference and release the GIL meanwhile, so two first
    # inferences at once can deadlock. A trivial one is therefore made here, alone.
    graph = openvino.Model([openvino.opset13.convert(pixels, np.float32)], [pixels])
    core.compile_model(graph, "CPU").create_infer_request().infer([np.zeros(1, np.uint8)])
    return core


def compile_network(onnx: Path, streams: int, shape: tuple[int, ...] = (), *, keep: bool = True) -> Any:
    """Each of `streams` has one thread. With `keep`, it is kept on disk, and loads several times as fast."""
    core, settings = cpu_runtime(), {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams}
    # Machines of several kinds may share one cache.
    cpu = [core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    facts = (onnx.stat().st_mtime_ns, streams, shape, cpu, import_openvino().__version__)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()
    kept = cache_folder() / "compiled" / f"{onnx.stem}.{digest[:12]}.blob"
    with suppress(OSError, RuntimeError), kept.open("rb") as file:
        if file.read(32) == hashlib.sha256(data := file.read()).digest():
            return core.import_model(io.BytesIO(data), "CPU", settings)
    try:
        graph = core.read_model(onnx)
    except RuntimeError:
        onnx.unlink(missing_ok=True)  # damaged: make it again next time
        raise
    if shape:
        graph.reshape(list(shape))
    network = core.compile_model(graph, "CPU", settings)
    if keep:
        with suppress(OutputError, RuntimeError), atomic(kept) as scratch:
            data = network.export_model().getvalue()
            scratch.write_bytes(hashlib.sha256(data).digest() + data)
    return network
