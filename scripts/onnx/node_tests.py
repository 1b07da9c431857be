"""ONNX's own node tests whose inputs and outputs are tensors. Usage: node_tests.py FOLDER"""

import sys
import warnings
from pathlib import Path
from random import Random

import numpy as np
import onnx
from cases import Cases, Feeds
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

SMALL_LEN = 64
ODD_NUMBERS = [0, -1, -3, 5, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, -(2**63)]


def folded(model: onnx.ModelProto, feeds: Feeds) -> onnx.ModelProto:
    """With constant inputs, and a shape that depends on the first output: the host computes that, where it can."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in feeds.items())
    model.graph.node.append(helper.make_node("NonZero", [model.graph.output[0].name], ["non-zero"]))
    model.graph.output.append(helper.make_tensor_value_info("non-zero", onnx.TensorProto.INT64, None))
    return model


def loosened(model: onnx.ModelProto, random: Random) -> onnx.ModelProto:
    """For the fuzzer: it takes inputs of any shape, and may have an odd number in an attribute."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for value in model.graph.input:
        value.type.tensor_type.ClearField("shape")
    for attribute in (it for it in model.graph.node[0].attribute if random.random() < 0.3):
        if attribute.ints:
            attribute.ints[random.randrange(len(attribute.ints))] = random.choice(ODD_NUMBERS)
        elif attribute.HasField("i"):
            attribute.i = random.choice(ODD_NUMBERS)
    return model


def main() -> None:
    warnings.simplefilter("ignore")
    cases, random = Cases(Path(sys.argv[1])), Random(0)
    for case in collect_testcases():
        graph, (inputs, outputs) = case.model.graph, case.data_sets[0]
        if not all(value.type.HasField("tensor_type") for value in [*graph.input, *graph.output]):
            continue
        arrays = [numpy_helper.to_array(it) if isinstance(it, onnx.TensorProto) else np.asarray(it) for it in inputs]
        feeds = {value.name: array for value, array in zip(graph.input, arrays, strict=False)}
        cases.add(case.name, case.model, feeds, outputs, rtol=case.rtol, atol=case.atol)
        if all(array.size <= SMALL_LEN for array in arrays):
            cases.add(f"{case.name}, folded", folded(case.model, feeds), {}, outputs, rtol=case.rtol, atol=case.atol)
        if len(graph.node) == 1:
            cases.add(f"{case.name}, loosened", loosened(case.model, random), feeds, [])
    cases.save()


main()
