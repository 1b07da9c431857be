"""Writes the fuzzers' seed files with the formats' reference writers. Needs numpy, gguf and safetensors."""

from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file

seeds = Path(__file__).parent / "seeds"
tensors = {"weight": np.arange(6, dtype=np.float32).reshape(2, 3), "half": np.ones(3, np.float16)}
save_file(tensors, seeds / "safetensors/small.safetensors", metadata={"note": 'a "seed"\x01'})

writer = gguf.GGUFWriter(seeds / "gguf/small.gguf", "llama")
writer.add_custom_alignment(64)
writer.add_string("note", "a seed")
writer.add_array("words", ["a", "bc"])
writer.add_array("scores", [0.5, -1.0])
for name, values in tensors.items():
    writer.add_tensor(name, values)
q8_0 = gguf.GGMLQuantizationType.Q8_0
writer.add_tensor("blocks", gguf.quantize(np.ones((1, 32), np.float32), q8_0), raw_dtype=q8_0)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
