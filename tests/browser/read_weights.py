"""Prints the tensors and metadata of a file as JSON, read by its format's own library."""

import json
import sys

import gguf
from safetensors import safe_open

path = sys.argv[1]
if path.endswith(".gguf"):
    reader = gguf.GGUFReader(path)
    tensors = {
        it.name: gguf.dequantize(it.data, it.tensor_type) if it.data.dtype == "uint8" else it.data
        for it in reader.tensors
    }
    metadata = {key: field.contents() for key, field in reader.fields.items() if not key.startswith("GGUF.")}
else:
    with safe_open(path, "numpy") as file:
        tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()
described = {name: [it.shape, it.astype(float).ravel().tolist()] for name, it in tensors.items()}
print(json.dumps({"tensors": described, "metadata": metadata}))
