// Comparisons and rounding. Floats are compared by their bits: compilers may assume that there is no NaN.

fn are_ordered(a: vec4f, b: vec4f) -> vec4<bool> {
    return !(is_nan(a) | is_nan(b));
}

// Each of these gives 1 for less, 2 for equal, 4 for greater and 8 for unordered.
fn relate_ints(a: vec4i, b: vec4i) -> vec4i {
    return 1 + vec4i(a >= b) + 2 * vec4i(a > b);
}

fn relate_words(a: vec4u, b: vec4u) -> vec4i {
    return 1 + vec4i(a >= b) + 2 * vec4i(a > b);
}

fn relate_floats(a: vec4f, b: vec4f) -> vec4i {
    return select(vec4i(8), relate_words(order_keys(a), order_keys(b)), are_ordered(a, b));
}

// NaN wins in both.
fn larger(a: vec4f, b: vec4f) -> vec4f {
    return select(b, a, order_keys(a) > order_keys(b));
}

fn smaller(a: vec4f, b: vec4f) -> vec4f {
    return select(b, a, order_keys(a) + 1 < order_keys(b) + 1);
}

fn round_away(x: vec4f) -> vec4f {
    return select(trunc(x), trunc(x) + sign(x), abs(x - trunc(x)) >= vec4f(0.5));
}

// Some drivers' built-in takes halves away from zero too.
fn round_even(x: vec4f) -> vec4f {
    return select(round_away(x), 2 * round_away(x / 2), abs(x - trunc(x)) == vec4f(0.5));
}

fn negate_words(x: vec4u) -> vec4u {
    return 0 - x;
}

fn sign_of_words(x: vec4u) -> vec4u {
    return min(x, vec4u(1));
}
