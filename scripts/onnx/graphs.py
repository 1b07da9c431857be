"""Whole graphs: control flow, functions and spelled-out patterns with onnxruntime's results, and bad ones with none."""

import sys
from pathlib import Path

import numpy as np
import onnx
from cases import Cases, Feeds
from onnx import numpy_helper

cases = Cases(Path(sys.argv[1]))
random = np.random.default_rng(0)


def floats(*shape: int) -> np.ndarray:
    return random.standard_normal(shape).astype(np.float32)


def parse(text: str, opset: int = 18, **weights: np.ndarray) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]> g {text}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def add(name: str, model: onnx.ModelProto, *runs: Feeds) -> None:
    for nth, feeds in enumerate(runs):
        cases.add(f"{name} {nth + 1}" if nth else name, model, feeds, error=1e-5)


def bad(name: str, text: str, opset: int = 18) -> None:
    cases.add(f"bad: {name}", parse(text, opset), {"x": floats(2)}, [])


def control() -> None:
    branch = parse("""(float[n] x) => (float[?] y) <float zero = {0}> {
        total = ReduceSum <keepdims = 0> (x)
        positive = Greater(total, zero)
        y = If (positive) <
            then_branch = a () => (float[?] out) { out = Exp(x) },
            else_branch = b () => (float[?] out) { twice = Concat <axis = 0> (x, x) out = Exp(twice) }>
    }""")
    add("a branch on data", branch, {"x": abs(floats(3))}, {"x": -abs(floats(3))})
    # The inner loop's count is the outer one's round, and the outer one ends on data.
    loops = parse("""(float[2] x) => (float[2] y, float[?, 2] steps)
    <bool yes = {1}, float most = {50}, int64 one = {1}> {
        y, steps = Loop ("", yes, x) <body = outer (int64 i, bool go, float[2] v)
            => (bool on, float[2] w, float[2] was) {
            count = Add(i, one)
            w = Loop (count, "", v) <body = inner (int64 j, bool c, float[2] u) => (bool d, float[2] more) {
                d = Identity(c)
                size = Abs(x)
                more = Add(u, size)
            }>
            top = ReduceMax <keepdims = 0> (w)
            on = Less(top, most)
            was = Identity(v)
        }>
    }""")
    add("nested loops", loops, {"x": floats(2)}, {"x": floats(2) * 40})
    long = parse("""(float[2] x) => (float[2] y, float[2] z) <int64 count = {1501}> {
        other = Neg(x)
        y, z = Loop (count, "", x, other) <body = b (int64 i, bool c, float[2] p, float[2] q)
            => (bool d, float[2] r, float[2] s) {
            d = Identity(c)
            r = Identity(q)
            s = Add(p, x)
        }>
    }""")
    add("a long loop that swaps", long, {"x": np.array([1, -2], np.float32)})
    scan = parse("""(float[2] start, float[2, 4] x) => (float[2] y, float[2, 4] all) {
        y, all = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[2] s, float[2] v) => (float[2] t, float[2] u) { t = Add(s, v) u = Mul(s, v) }>
    }""")
    add("a scan backwards", scan, {"start": floats(2), "x": floats(2, 4)})
    lists = parse("""(float[5, 2] x) => (float[?, 2] y, int64 n)
    <int64 two = {2}, int64 zero = {0}, int64 last = {-1}> {
        parts = SplitToSequence(x, two)
        end = SequenceAt(parts, last)
        more = SequenceInsert(parts, end, zero)
        fewer = SequenceErase(more, two)
        y = ConcatFromSequence <axis = 0> (fewer)
        n = SequenceLength(more)
    }""")
    add("sequences", lists, {"x": floats(5, 2)})
    functions = parse("""(float[3] x) => (float[3] y) { a = own.Twice <slope = 0.5> (x) y = own.Leak(a) }
        <domain: "own", opset_import: ["": 18, "own": 1]>
        Twice <slope> (x) => (y) {
            once = own.Leak <alpha: float = @slope> (x)
            y = own.Leak <alpha: float = @slope> (once)
        }
        <domain: "own", opset_import: ["": 18]>
        Leak <alpha: float = 0.3> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }""")
    add("functions", functions, {"x": -abs(floats(3))})


LAYER = """(float[batch, tokens, 32] x, float[batch, 1, 1, tokens] mask) => (float[batch, tokens, 32] y)
<float two = {2}, float eps = {1e-5}, float four = {4}, float root = {1.4142135}, float one = {1}, float half = {0.5},
 int64[2] heads = {2, 16}> {
    mean = ReduceMean <axes = [-1]> (x)  centred = Sub(x, mean)  squares = Pow(centred, two)
    variance = ReduceMean <axes = [-1]> (squares)  safe = Add(variance, eps)  deviation = Sqrt(safe)
    unit = Div(centred, deviation)  scaled = Mul(unit, gamma)  normed = Add(scaled, beta)
    shape = Shape(x)  outer = Shape <end = 2> (x)  split = Concat <axis = 0> (outer, heads)
    parts = Reshape(normed, split)  q = Transpose <perm = [0, 2, 1, 3]> (parts)
    k = Transpose <perm = [0, 2, 3, 1]> (parts)
    raw = MatMul(q, k)  scores = Div(raw, four)  masked = Add(scores, mask)  weights = Softmax <axis = -1> (masked)
    mixed = MatMul(weights, q)  back = Transpose <perm = [0, 2, 1, 3]> (mixed)  joined = Reshape(back, shape)
    h = MatMul(joined, w)  e = Div(h, root)  f = Erf(e)  g = Add(f, one)  p = Mul(h, g)  y = Mul(p, half)
}"""


def layers() -> None:
    layer = parse(LAYER, 17, gamma=floats(32), beta=floats(32), w=floats(32, 32))
    add("a layer", layer, *({"x": floats(1, tokens, 32), "mask": floats(1, 1, 1, tokens)} for tokens in [21, 23, 26]))
    # These look like the patterns, and are not.
    others = parse(
        """(float[2, 3, 4] x, float[3, 1, 1, 1] wide) => (float[3, 2, 3, 4] y, float[2, 3, 4] z)
    <float eps = {0.1}> {
        t = Transpose <perm = [0, 2, 1]> (x)  raw = MatMul(x, t)  scores = Mul(raw, wide)
        weights = Softmax <axis = 1> (scores)  y = MatMul(weights, x)
        mean = ReduceMean <axes = [1]> (x)  centred = Sub(x, mean)  squares = Mul(centred, centred)
        variance = ReduceMean <axes = [2]> (squares)  safe = Add(eps, variance)  deviation = Sqrt(safe)
        z = Div(centred, deviation)
    }""",
        17,
    )
    add("near misses", others, {"x": floats(2, 3, 4), "wide": floats(3, 1, 1, 1)})
    text = "(float[n, 32] x) => (float[n, 8] y, float[n, 32] twice) { y = MatMul(x, w) twice = Add(x, x) }"
    linear, path = parse(text, w=floats(32, 8)), cases.folder / "external.onnx"
    add("linear", linear, {"x": floats(3, 32)})
    cases.folder.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".onnx.data").unlink(missing_ok=True)
    onnx.save(linear, path, save_as_external_data=True, location="external.onnx.data", size_threshold=0)
    cases.add("external data", path, {"x": floats(3, 32)}, error=1e-5)
    for place in ["../secret", "/etc/secret", "a/../../secret", "http://elsewhere.invalid/secret", "..\\secret"]:
        linear.graph.initializer[0].external_data[0].value = place
        cases.add(f"bad: outside {place}", linear, {}, [])


def refusals() -> None:
    head = "(float[2] x) => (float[2] y)"
    bad("missing ops", head + " { a = own.First(x) b = Cast <to = 17> (a) c = Relu <slope = 1> (b) y = own.Second(c) }")
    bad("old opset", head + " { y = Relu(x) }", 6)
    bad("no maker", head + " { y = Relu(z) }")
    bad("wrong shapes", head + " <float[3] w = {1, 2, 3}> { [sum] y = Add(x, w) }")
    bad("index", head + " <int64[2] at = {0, 2}> { y = Gather(x, at) }")
    bad("huge", head + " <int64[2] shape = {2000000, 2000000}> { y = ConstantOfShape(shape) }")
    bad(
        "long read", head + " <int64[1] n = {20000000}> { many = Tile(x, n) at = NonZero(many) y = Cast <to = 1> (at) }"
    )
    bad("recursion", head + ' { y = own.F(x) } <domain: "own", opset_import: ["own": 1]> F (x) => (y) { y = own.F(x) }')
    doubling = '<domain: "own", opset_import: ["own": 1, "": 18]> F{0} (x) => (y) {{ a = {1}(x) y = {1}(a) }}'
    functions = [doubling.format(nth, f"own.F{nth + 1}" if nth < 30 else "Relu") for nth in range(31)]
    bad("doubling", head + " { y = own.F0(x) } " + " ".join(functions))
    body = "b (int64 i, bool c, float[2] v) => (bool d, float[2] w) { d = Identity(c) w = Identity(v) }"
    bad("endless", head + ' { y = Loop ("", "", x) <body = ' + body + "> }")


for family in [control, layers, refusals]:
    family()
cases.save()
