"""Writes ONNX models with inputs and expected outputs, as `cases.json` and the `data.bin` that it points into."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

NAMES = {"float": "float32", "double": "float64"}
Feeds = dict[str, np.ndarray]


def reference(model: onnx.ModelProto | Path, feeds: Feeds) -> list[np.ndarray]:
    """What native onnxruntime gives."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options).run(None, feeds)


class Cases:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = bytearray()
        self.cases: list[dict[str, Any]] = []

    def place(self, data: bytes) -> list[int]:
        # Aligned, so that any typed array can view it.
        self.data += bytes(-len(self.data) % 8) + data
        return [len(self.data) - len(data), len(self.data)]

    def tensor(self, value: np.ndarray | onnx.TensorProto) -> dict[str, Any]:
        array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
        proto = numpy_helper.from_array(array)
        name = onnx.TensorProto.DataType.Name(proto.data_type).lower()
        return {"type": NAMES.get(name, name), "dims": list(proto.dims), "at": self.place(proto.raw_data)}

    def add(
        self,
        name: str,
        model: onnx.ModelProto | Path,
        feeds: Feeds,
        outputs: Sequence[np.ndarray] | None = None,
        **bounds: float,
    ) -> None:
        """`rtol` and `atol` bound each value. `error` bounds the difference's length, as a share of the output's."""
        outputs = reference(model, feeds) if outputs is None else outputs
        where = model.as_posix() if isinstance(model, Path) else self.place(model.SerializeToString())
        feeds = {key: self.tensor(value) for key, value in feeds.items()}
        external = [path.name for path in model.parent.glob(f"{model.name}.data")] if isinstance(model, Path) else []
        case = {"name": name, "model": where, "external": external, "feeds": feeds}
        self.cases.append({**case, "outputs": [*map(self.tensor, outputs)], **bounds})

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "data.bin").write_bytes(self.data)
        (self.folder / "cases.json").write_text(json.dumps(self.cases))
