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

fn relate_longs(a_low: vec4i, a_high: vec4i, b_low: vec4i, b_high: vec4i) -> vec4i {
    let by_low = relate_words(bitcast<vec4u>(a_low), bitcast<vec4u>(b_low));
    return select(relate_ints(a_high, b_high), by_low, a_high == b_high);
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

// Division and remainder as in Python. Dividing by 0 gives the dividend and 0.
fn floor_quotient(a: vec4i, b: vec4i) -> vec4i {
    let quotient = a / b;
    return quotient - vec4i((quotient * b != a) & ((a ^ b) < vec4i()) & (b != vec4i()));
}

// The device's quotient may be just off a whole number that it should equal, so the remainder corrects it.
fn floor_ratio(a: vec4f, b: vec4f) -> vec4f {
    let estimate = floor(a / b);
    let rest = (a - estimate * b) * sign(b);
    return select(estimate + vec4f(rest >= abs(b)) - vec4f(rest < vec4f()), estimate, b == vec4f());
}

// Whether elements of a stack of matrices lie on the diagonals from `low` to `high`.
fn is_in_band(index: vec4u, rows: u32, width: u32, low: i32, high: i32) -> vec4<bool> {
    let diagonal = vec4i(index % width) - vec4i(index / width % rows);
    return (diagonal >= vec4(low)) & (diagonal <= vec4(high));
}
