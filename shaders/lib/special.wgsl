// Exponentials and logarithms. The built-ins lose their digits near 0 or 1, and WGSL leaves their edge cases open.

const NAN_BITS = 0x7fc00000u;
const INFINITY_BITS = 0x7f800000u;

fn with_bits(values: vec4f, bits: u32, chosen: vec4<bool>) -> vec4f {
    return bitcast<vec4f>(select(bitcast<vec4u>(values), vec4(bits), chosen));
}

fn is_zero(x: vec4f) -> vec4<bool> {
    return magnitude_bits(x) == vec4u();
}

fn is_infinity(x: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(x) == vec4(INFINITY_BITS);
}

fn is_negative(x: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(x) > vec4(0x80000000u);
}

// The magnitude bits of 104, below whose negative `exp` is 0, and the order key of 88.72, above which it is infinite.
const EXP_UNDERFLOW_BITS = 0x42d00000u;
const EXP_OVERFLOW_KEY = 0xc2b17217u;

fn total_exp(x: vec4f) -> vec4f {
    let inside = select(exp(x), vec4f(), is_negative(x) & (magnitude_bits(x) > vec4(EXP_UNDERFLOW_BITS)));
    return select(with_bits(inside, INFINITY_BITS, order_keys(x) > vec4(EXP_OVERFLOW_KEY)), x, is_nan(x));
}

fn total_sqrt(x: vec4f) -> vec4f {
    return with_bits(select(sqrt(x), x, is_infinity(x) | is_zero(x)), NAN_BITS, is_negative(x));
}

fn exp_minus_one(x: vec4f) -> vec4f {
    let tail = 1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040)));
    return select(total_exp(x) - 1, x * (1 + x * (0.5 + x * (1.0 / 6 + x * tail))), abs(x) < vec4f(0.25));
}

// The logarithm of `x`, given also `x - 1` with all its digits.
fn log_with_excess(x: vec4f, excess: vec4f) -> vec4f {
    let s = excess / (2 + excess);
    let series = 2 * s * (1 + s * s * (1.0 / 3 + s * s * (0.2 + s * s * (1.0 / 7))));
    let inside = select(select(log(x), series, abs(excess) < vec4f(0.25)), x, is_infinity(x) | is_nan(x));
    return with_bits(with_bits(inside, 0xff800000u, is_zero(x)), NAN_BITS, is_negative(x));
}

fn total_log(x: vec4f) -> vec4f {
    return log_with_excess(x, x - 1);
}

fn log_of_one_plus(x: vec4f) -> vec4f {
    return log_with_excess(1 + x, x);
}

fn softplus(x: vec4f) -> vec4f {
    return max(x, vec4f()) + log_of_one_plus(total_exp(-abs(x)));
}

// Small whole exponents are multiplied out, so that squares and cubes are exact.
fn power(base: vec4f, exponent: vec4f) -> vec4f {
    let is_whole = exponent == trunc(exponent);
    let count = vec4u(min(abs(exponent), vec4f(0x1p24f)));
    var product = vec4f(1);
    var square = abs(base);
    for (var bit = 1u; bit < 16; bit *= 2) {
        product *= select(vec4f(1), square, (count & vec4(bit)) != vec4u());
        square *= square;
    }
    let multiplied = select(product, 1 / product, is_negative(exponent));
    var size = select(exp2(exponent * log2(abs(base))), multiplied, is_whole & (count < vec4u(16)));
    size = with_bits(select(size, vec4f(), is_zero(base)), INFINITY_BITS, is_zero(base) & is_negative(exponent));
    let with_sign = select(size, -size, is_negative(base) & (count % 2 == vec4u(1)));
    let undefined = (is_negative(base) & !is_whole) | is_nan(base) | is_nan(exponent);
    let is_one = bitcast<vec4u>(base) == vec4(0x3f800000u);
    return select(with_bits(with_sign, NAN_BITS, undefined), vec4f(1), is_zero(exponent) | is_one);
}
