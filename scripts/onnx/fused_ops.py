"""onnxruntime's own ops, and what the node tests leave out, with onnxruntime's results. Usage: fused_ops.py FOLDER"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from cases import Cases, reference
from onnx import helper, numpy_helper

random = np.random.default_rng(0)
cases = Cases(Path(sys.argv[1]))
Input = np.ndarray | None
MICROSOFT = "com.microsoft"


def floats(*shape: int) -> np.ndarray:
    return random.standard_normal(shape).astype(np.float32)


def codes(*shape: int, dtype: type = np.uint8) -> np.ndarray:
    return random.integers(0, 256, shape).astype(dtype)


def scales(*shape: int) -> np.ndarray:
    return random.uniform(0.01, 0.05, shape).astype(np.float32)


def ints(values: object, dtype: type = np.int32) -> np.ndarray:
    return np.array(values, dtype)


def add(
    op: str,
    inputs: list[Input],
    *,
    fed: int | None = None,
    outputs: str = "y",
    domain: str = MICROSOFT,
    opset: int = 21,
    error: float = 1e-5,
    **attributes: object,
) -> None:
    """One node. Its first `fed` inputs are the graph's, and the rest constants. An output named "-" is left out."""
    names = ["" if value is None else f"x{nth}" for nth, value in enumerate(inputs)]
    given = [(name, np.asarray(value)) for name, value in zip(names, inputs, strict=True) if name]
    feeds, constants = dict(given[:fed]), given[len(given) if fed is None else fed :]
    results = [name.strip("-") for name in outputs.split()]

    def model(types: list[np.dtype] | None) -> onnx.ModelProto:
        def info(name: str, dtype: np.dtype) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)

        used = [name for name in results if name]
        graph = helper.make_graph(
            [helper.make_node(op, names, results, domain=domain, **attributes)],
            op,
            [info(name, value.dtype) for name, value in feeds.items()],
            [*map(info, used, types)] if types else [onnx.ValueInfoProto(name=name) for name in used],
            [numpy_helper.from_array(value, name) for name, value in constants],
        )
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    expected = reference(model(None), feeds)
    shapes = " ".join("-" if value is None else str(list(np.shape(value))) for value in inputs)
    cases.add(f"{op} {opset} {shapes} {attributes}", model([it.dtype for it in expected]), feeds, expected, error=error)


def fused() -> None:
    x, row = floats(2, 5, 8), floats(8)
    add("Gelu", [x])
    add("QuickGelu", [x], alpha=1.3)
    for op in ["BiasGelu", "FastGelu"]:
        add(op, [x, row])
    add("FusedMatMul", [floats(2, 8, 5), floats(2, 3, 8)], transA=1, transB=1, alpha=0.3)
    add("FusedMatMul", [floats(5, 2, 8), floats(8, 2, 3)], transBatchA=1, transBatchB=1)
    add("FusedGemm", [floats(3, 8), floats(4, 8), floats(4)], transB=1, activation="LeakyRelu", activation_alpha=0.2)
    picture = [floats(1, 3, 7, 7), floats(4, 3, 3, 3), floats(4)]
    add("FusedConv", picture, activation="Clip", activation_params=[0.0, 2.0], pads=[0, 0, 1, 1], strides=[2, 2])
    add("FusedConv", [*picture, floats(1, 4, 5, 5)], activation="Relu")
    add("SimplifiedLayerNormalization", [x, row], domain="", epsilon=1e-3)
    add("SkipLayerNormalization", [x, floats(2, 5, 8), row, floats(8), floats(8)], outputs="y - - sum")
    add("SkipSimplifiedLayerNormalization", [x, floats(2, 5, 8), row], outputs="y - - sum", epsilon=1e-3)
    tables = [floats(9, 8), floats(6, 8), floats(2, 8), row, floats(8)]
    ids, mask = ints([[1, 8, 3], [0, 2, 2]]), ints([[1, 1, 0], [1, 0, 0]])
    add("EmbedLayerNormalization", [ids, 1 - mask, *tables, mask], outputs="y lengths sum")


def attention() -> None:
    x, weight, bias = floats(2, 5, 16), floats(16, 48) / 4, floats(48)
    seen = ints([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    for mask in [None, ints([3, 5]), seen]:
        add("Attention", [x, weight, bias, mask], num_heads=2)
    add("Attention", [x, weight, bias, None, floats(2, 2, 2, 3, 8)], outputs="y present", num_heads=2, unidirectional=1)
    add("Attention", [x, weight, bias, None, None, floats(1, 2, 5, 5)], num_heads=2, qkv_hidden_sizes=[8, 8, 32])
    keys, values = floats(2, 5, 16), floats(2, 5, 16)
    add("MultiHeadAttention", [floats(2, 3, 16), keys, values, bias, seen], num_heads=4, scale=0.3)
    add("MultiHeadAttention", [x, floats(2, 2, 7, 8), floats(2, 2, 7, 8), None, None, floats(2, 1, 5, 7)], num_heads=2)
    pasts = [floats(2, 2, 3, 8), floats(2, 2, 3, 8)]
    add(
        "MultiHeadAttention",
        [x, keys, values, None, None, None, *pasts],
        outputs="y k v",
        num_heads=2,
        unidirectional=1,
    )
    angles = floats(12, 8)
    tables = [np.cos(angles), np.sin(angles)]
    for interleaved in [0, 1]:
        add("RotaryEmbedding", [floats(2, 3, 32), ints([4], np.int64), *tables], interleaved=interleaved)
    positions = ints([[5, 1, 2], [0, 11, 3]], np.int64)
    add("RotaryEmbedding", [floats(2, 2, 3, 24), positions, *tables], num_heads=2, rotary_embedding_dim=16)
    settings = [{}, {"do_rotary": 1}, {"local_window_size": 2, "softcap": 2.0}, {"smooth_softmax": 1, "scale": 0.1}]
    for (tokens, past, lengths), extra in product([(4, 0, [4, 3]), (1, 5, [6, 3]), (3, 4, [7])], settings):
        batch = len(lengths)
        new = [floats(batch, tokens, 16 * heads) for heads in [4, 2, 2]]
        if "softcap" in extra:
            new = [np.concatenate(new, -1), None, None]
        # What the padding of a first prompt gives is left open.
        lengths = lengths if past else [tokens] * batch
        caches = [
            floats(batch, 2, past, 16) * (np.arange(past) < ints(lengths)[:, None] - tokens)[:, None, :, None]
            for _ in "kv"
        ]
        inputs = [*new, *caches, ints(lengths) - 1, ints(past + tokens), *(tables if "do_rotary" in extra else [])]
        add("GroupQueryAttention", inputs, outputs="y k v", num_heads=4, kv_num_heads=2, **extra)


def quantized() -> None:
    for bits, (block, width), points in product([2, 4, 8], [(16, 48), (32, 96), (64, 128), (32, 80)], [False, True]):
        blocks = -(-width // block)
        zero = codes(6, -(-blocks * bits // 8)) if points else None
        weights = [codes(6, blocks, block * bits // 8), scales(6, blocks) * (1e-5 if block == 64 else 1), zero]
        # A block type rounds each scale to f16.
        inputs = [floats(2, 3, width), *weights]
        add("MatMulNBits", inputs, fed=1, error=5e-4, K=width, N=6, bits=bits, block_size=block)
    add(
        "MatMulNBits",
        [floats(1, 32), codes(6, 1, 16), scales(6), floats(6), None, floats(6)],
        fed=1,
        K=32,
        N=6,
        bits=4,
        block_size=32,
    )
    rows = ints([[1, 4], [0, -1]], np.int64)
    for bits, points in product([4, 8], [False, True]):
        zero = codes(5, 4 * bits // 8) if points else None
        add("GatherBlockQuantized", [codes(5, 8 * bits), rows, scales(5, 4), zero], bits=bits, block_size=16)
    for width, dtype in product([16, 64], [np.uint8, np.int8]):
        # onnxruntime's sums of signed bytes saturate on some CPUs, unless they have only 7 bits.
        weight, zero = codes(width, 5, dtype=dtype) // 2, codes(5, dtype=dtype) // 2
        add("DynamicQuantizeMatMul", [floats(2, 3, width), weight, scales(5), zero, floats(5)], fed=1, error=1e-4)
        inputs = [codes(20, width), weight, scales(1), scales(1), codes(1), None, floats(5)]
        add("MatMulIntegerToFloat", inputs, fed=1, error=1e-4)

    def coded(*shape: int) -> list[Input]:
        return [codes(*shape), scales(), codes()]

    result = [np.float32(0.07), np.uint8(120)]
    for op in ["QLinearAdd", "QLinearMul"]:
        add(op, [*coded(2, 6), *coded(6), *result])
    for op in ["QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"]:
        add(op, [*coded(1, 3, 5, 5), *result])
    add("QLinearAveragePool", [*coded(1, 3, 5, 5), *result], kernel_shape=[3, 3])
    add("QLinearConcat", [*result, *coded(2, 3), *coded(2, 4)], axis=1)
    add("QGemm", [*coded(3, 8), codes(4, 8), scales(4), codes(4), ints([5, -70, 3, 900])], transB=1)
    # Weft leaves the activations as floats, and onnxruntime rounds them to a byte.
    weights = [codes(2, 8, 16, dtype=np.int8) // 2, codes(2, 4, 16, dtype=np.int8) // 2, floats(2, 32), *[None] * 4]
    parameters = [scales(2) / 4, ints([0, 0], np.int8), scales(2, 16) / 4, np.zeros((2, 16), np.int8)]
    inputs = [floats(5, 1, 8), *weights, *parameters]
    add("DynamicQuantizeLSTM", inputs, fed=1, outputs="y h c", error=1e-2, hidden_size=4, direction="bidirectional")


def standard() -> None:
    """Older opsets, and the settings that exports use and the node tests do not."""
    x = floats(2, 3, 5, 7)
    for op, gates in [("RNN", 1), ("GRU", 3), ("LSTM", 4)]:
        weights = [floats(2, 4 * gates, 3), floats(2, 4 * gates, 4), floats(2, 8 * gates)]
        inputs = [floats(5, 2, 3), *weights, ints([5, 3]), floats(2, 2, 4)]
        extras = {"GRU": [{"linear_before_reset": 1}], "LSTM": [{"input_forget": 1}]}.get(op, [])
        for extra in [{}, {"clip": 0.7}, *extras]:
            add(op, inputs, outputs="y h", domain="", hidden_size=4, direction="bidirectional", **extra)
    transforms = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
    for mode, transform, factors in product(["nearest", "linear", "cubic"], transforms, [[2, 3], [0.6, 1.5]]):
        factors = np.array([1, 1, *factors], np.float32)
        add("Resize", [x, None, factors], fed=1, domain="", mode=mode, coordinate_transformation_mode=transform)
    for mode, factors in product(["nearest", "linear"], [[1, 1, 2, 1.5], [1, 1, 0.6, 0.6]]):
        add("Resize", [x, np.array(factors, np.float32)], fed=1, domain="", opset=10, mode=mode)
    add("Upsample", [x], domain="", opset=7, scales=[1.0, 1.0, 2.0, 2.0])
    add("Softmax", [x], domain="", opset=11, axis=2)
    add("Slice", [x], domain="", opset=9, starts=[1, -3], ends=[9, -1], axes=[1, 3])
    add("Slice", [x, *ints([[-2], [-(2**63)], [3], [-2]], np.int64)], fed=1, domain="")
    add("Pad", [x], domain="", opset=9, pads=[0, 0, 1, -2, 0, 0, 2, 1], value=1.5)
    add("Clip", [x], domain="", opset=9, min=-0.5)
    add("Split", [x], outputs="a b", domain="", opset=11, axis=-1, split=[3, 4])
    add("TopK", [x], outputs="y places", domain="", opset=9, k=2)
    add("ReduceMean", [x], domain="", opset=11, axes=[-1, 1], keepdims=0)
    add("Conv", [x, floats(6, 1, 2, 3)], domain="", group=3, auto_pad="SAME_UPPER", strides=[2, 1])
    add("ConvTranspose", [x, floats(3, 2, 3, 3), floats(2)], domain="", pads=[0, 2, 1, 0], strides=[2, 2])
    for count in [0, 1]:
        add(
            "AveragePool",
            [x],
            domain="",
            kernel_shape=[3, 2],
            strides=[2, 2],
            pads=[1, 0, 0, 0],
            ceil_mode=1,
            count_include_pad=count,
        )
    regions = [x, np.array([[0, 1, 4, 3], [-2, 0.5, 9, 6]], np.float32), ints([1, 0], np.int64)]
    for mode, ratio in product(["avg", "max"], [0, 2]):
        add("RoiAlign", regions, domain="", opset=16, mode=mode, sampling_ratio=ratio, output_height=2, output_width=3)


for family in [fused, attention, quantized, standard]:
    family()
cases.save()
