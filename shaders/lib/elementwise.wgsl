// Functions for elementwise expressions. None overflows on the way to a finite result.

fn sigmoid(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return select(vec4f(1), small, x < vec4f()) / (1 + small);
}

// The built-in may overflow for large x, and loses digits near 0.
fn bounded_tanh(x: vec4f) -> vec4f {
    let small = exp(-2 * min(abs(x), vec4f(20)));
    let near_zero = clamp(x, vec4f(-1), vec4f(1));
    let square = near_zero * near_zero;
    let series = near_zero * (1 + square * (-1.0 / 3 + square * (2.0 / 15 + square * (-17.0 / 315 + square * (62.0 / 2835)))));
    return select(select(sign(x) * (1 - small) / (1 + small), series, abs(x) < vec4f(0.25)), x, is_nan(x));
}

// The normal distribution's tail by Abramowitz and Stegun 7.1.26, within 1e-7.
fn gelu_erf(x: vec4f) -> vec4f {
    let z = min(abs(x), vec4f(20)) * 0.70710678;
    let t = 1 / (1 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let tail = 0.5 * series * exp(-z * z);
    return x * select(1 - tail, tail, x < vec4f());
}

fn gelu_tanh(x: vec4f) -> vec4f {
    let bounded = clamp(x, vec4f(-20), vec4f(20));
    return x * sigmoid(1.59576912 * bounded * (1 + 0.044715 * bounded * bounded));
}

// The low word at even indices and the high word at odd ones.
fn int_to_i64_words(x: vec4i, index: vec4u) -> vec4i {
    return select(x, x >> vec4u(31), index % 2 == vec4u(1));
}

fn float_to_i64_words(x: vec4f, index: vec4u) -> vec4i {
    let size = trunc(min(abs(x), vec4f(0x1.fffffep62f)));
    let high = floor(size * 0x1p-32f);
    let low = vec4u(size - high * 0x1p32f);
    let negative = x < vec4f();
    let signed_high = select(vec4u(high), ~vec4u(high) + vec4u(low == vec4u()), negative);
    return bitcast<vec4i>(select(select(low, 0 - low, negative), signed_high, index % 2 == vec4u(1)));
}
