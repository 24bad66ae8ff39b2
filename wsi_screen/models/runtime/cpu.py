"""OpenVINO, set up for every network that runs on a CPU."""

import sys
import threading
from typing import Any

import numpy as np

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
    """An `openvino.Core` that computes in float32 and can be used from several threads.

    The bindings fill a C++ static on their first inference and release the GIL meanwhile, so two first
    inferences at once can deadlock. A trivial one is therefore made here, alone.
    """
    with _STARTING:
        openvino = import_openvino()
        core, pixels = openvino.Core(), openvino.opset13.parameter([1], np.uint8)
        # No pinning to cores, since other workers share this machine.
        core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False})
        graph = openvino.Model([openvino.opset13.convert(pixels, np.float32)], [pixels])
        core.compile_model(graph, "CPU").create_infer_request().infer([np.zeros(1, np.uint8)])
    return core
