"""Opens ONNX models. ONNX Runtime is loaded on first use."""

import os
from typing import Any


def import_runtime() -> Any:
    """ONNX Runtime, which would report home if it were imported without this."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def open_model(model: bytes, threads: int = 1) -> Any:
    """An inference session on the CPU, whose threads sleep between calls."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
    # The session would keep the file, as large as its weights again, only to fall back to another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session
