"""MiniLM and Silero VAD with onnxruntime's results. Usage, from the folder above `models/`: small_models.py FOLDER"""

import importlib.util
import os
import sys
from pathlib import Path

import numpy as np
from cases import Cases, reference

cases = Cases(Path(sys.argv[1]))
random = np.random.default_rng(0)
MINI_LM = Path("models/Xenova/all-MiniLM-L6-v2/onnx")


def mini_lm() -> None:
    ids = random.integers(1000, 20000, (2, 64))
    mask = (np.arange(64) < np.array([[64], [41]])).astype(np.int64)
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    cases.add("MiniLM", MINI_LM / "model.onnx", feeds, error=1e-4)
    # Each layer rounds its activations to a byte, so a last digit can move a value by a whole step, and then all that
    # follow. With the norms' weights a few last digits off, onnxruntime's result for this batch moves by up to 0.16,
    # so it serves only the benchmark.
    in_bytes = MINI_LM / "model_quantized.onnx"
    cases.add("MiniLM, 8 bits", in_bytes, feeds, error=0.2)
    # Most texts of three tokens have no value so near a step's edge, and must come out all but equal. Six
    # copies are enough rows for the CPU not to round the activations again.
    for token in range(7592, 7604):
        ids = np.array([[101, token, 102]] * 6)
        feeds = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        cases.add(f"One word in 8 bits, {token}", in_bytes, feeds, error=1e-4)


def silero() -> None:
    package = Path(importlib.util.find_spec("silero_vad").origin).parent
    path = Path(os.path.relpath(package / "data/silero_vad.onnx"))
    for rate, samples in [(16000, 576), (8000, 288)]:
        voice = np.sin(np.arange(samples) * 900 / rate) * 0.3 + random.standard_normal((1, samples)) * 0.05
        feeds = {"input": voice.astype(np.float32), "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(rate)}
        feeds["state"] = reference(path, feeds)[1]
        cases.add(f"Silero VAD at {rate} Hz", path, feeds, error=1e-4)


mini_lm()
silero()
cases.save()
