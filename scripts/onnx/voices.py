"""Piper and Kokoro with onnxruntime's results. Usage, from the folder above `models/`: voices.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import onnx
from cases import Cases, reference
from onnx import helper

cases = Cases(Path(sys.argv[1]))
random = np.random.default_rng(0)
# "the quick brown fox jumps over the lazy dog." in each voice's own phonemes, roughly.
PIPER_IDS = [41, 59, 3, 23, 35, 120, 74, 23, 3, 15, 88, 120, 14, 100, 26, 3, 19, 120, 51, 122, 23, 31, 3, 17, 108, 120]
KOKORO_IDS = [
    81,
    83,
    16,
    53,
    65,
    156,
    102,
    53,
    16,
    44,
    123,
    156,
    43,
    135,
    56,
    16,
    48,
    156,
    69,
    158,
    53,
    61,
    16,
    46,
    147,
]


def piper() -> None:
    ids = np.array([[1, 0, *(it for phoneme in PIPER_IDS for it in (phoneme, 0)), 2]])
    # With no noise, the voice is the same at each run.
    feeds = {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}
    cases.add(
        "Piper",
        Path("models/rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        feeds,
        error=1e-3,
    )


def kokoro() -> None:
    style = (random.standard_normal((1, 256)) * 0.1).astype(np.float32)
    feeds = {"input_ids": np.array([[0, *KOKORO_IDS, 4, 0]]), "style": style, "speed": np.ones(1, np.float32)}
    path = Path("models/onnx-community/Kokoro-82M-v1.0-ONNX/onnx/model.onnx")
    # It takes the phase of a spectrum that is rounding noise wherever the voice is silent, so two runs of onnxruntime
    # with other settings give other waves. The whole is held to its length only, and its two halves to their values.
    cases.add("Kokoro", path, feeds, error=2)
    model = onnx.load(path)
    spectrum = next(node for node in model.graph.node if node.op_type == "STFT").output[0]
    angles = next(node for node in model.graph.node if node.op_type == "Sin" and "m_source" in node.name).input[0]
    model.graph.output.extend(
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in [angles, spectrum]
    )
    wave, expected_angles, feeds["spectrum"] = reference(model, feeds)
    model.graph.output.pop()
    model.graph.input.append(helper.make_tensor_value_info("spectrum", onnx.TensorProto.FLOAT, None))
    for node in model.graph.node:
        node.input[:] = ["spectrum" if name == spectrum else name for name in node.input]
    cases.folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, cases.folder / "kokoro.onnx")
    cases.add("Kokoro, given its spectrum", cases.folder / "kokoro.onnx", feeds, [wave, expected_angles], error=1e-3)


piper()
kokoro()
cases.save()
