// Activation functions. None overflows on the way to a finite result.

fn sigmoid(x: vec4f) -> vec4f {
    let small = exp_below(-abs(x), vec4f());
    return select(vec4f(1), small, x < vec4f()) / (1 + small);
}

// The built-in may overflow for large x, and loses digits near 0.
fn bounded_tanh(x: vec4f) -> vec4f {
    let small = exp(-2 * min(abs(x), vec4f(20)));
    let near_zero = clamp(x, vec4f(-1), vec4f(1));
    let s = near_zero * near_zero;
    let series = near_zero * (1 + s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835)))));
    return select(select(sign(x) * (1 - small) / (1 + small), series, abs(x) < vec4f(0.25)), x, is_nan(x));
}

// `1 - erf(|x|)` by Abramowitz and Stegun 7.1.26, within 1.5e-7.
fn erf_tail(x: vec4f) -> vec4f {
    let z = min(abs(x), vec4f(14));
    let t = 1 / (1 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return series * exp_below(-z * z, vec4f());
}

fn error_function(x: vec4f) -> vec4f {
    let s = x * x;
    let series = 1.128379167 * x * (1 - s * (1.0 / 3 - s * (0.1 - s * (1.0 / 42))));
    return select(select(sign(x) * (1 - erf_tail(x)), series, abs(x) < vec4f(0.25)), x, is_nan(x));
}

fn gelu_erf(x: vec4f) -> vec4f {
    let tail = 0.5 * erf_tail(x * 0.70710678);
    return x * select(1 - tail, tail, x < vec4f());
}

// `(1 + tanh(y)) / 2` is `sigmoid(2 y)`; the constants are those of Hendrycks and Gimpel, with `2 sqrt(2 / pi)`.
fn gelu_tanh(x: vec4f) -> vec4f {
    let bounded = clamp(x, vec4f(-20), vec4f(20));
    return x * sigmoid(1.59576912 * bounded * (1 + 0.044715 * bounded * bounded));
}
