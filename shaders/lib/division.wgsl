// Division and remainder as in Python: the quotient is rounded down, and the remainder has the divisor's sign.
// An integer divided by 0 gives itself as both.

// WGSL leaves `%` of negative numbers to some drivers, so the remainder comes from the quotient.
fn divide_ints(a: vec4i, b: vec4i) -> vec4i {
    let quotient = a / b;
    return quotient - vec4i((quotient * b != a) & ((a ^ b) < vec4i()) & (b != vec4i()));
}

fn remainder_of_ints(a: vec4i, b: vec4i) -> vec4i {
    return a - b * divide_ints(a, b);
}

fn remainder_of_words(a: vec4u, b: vec4u) -> vec4u {
    return a - b * (a / b);
}

// Long division of the magnitudes, a bit at a time. The quotient enters the dividend's bits as those leave.
fn divide_longs(a: Longs, b: Longs) -> Longs {
    let divisor = abs_of_longs(b);
    var bits = abs_of_longs(a);
    var rest = Longs();
    for (var step = 0; step < 64; step++) {
        rest = add_longs(rest, rest);
        rest.low |= bits.high >> vec4u(31);
        let fits = select((rest.high > divisor.high), (rest.low >= divisor.low), rest.high == divisor.high);
        rest = select_longs(rest, subtract_longs(rest, divisor), fits);
        bits = add_longs(bits, bits);
        bits.low |= vec4u(fits);
    }
    let below = negate_longs(add_longs(bits, Longs(vec4u(!are_zero_longs(rest)), vec4u())));
    let quotient = select_longs(bits, below, are_negative_longs(a) != are_negative_longs(b));
    return select_longs(quotient, a, are_zero_longs(b));
}

fn remainder_of_longs(a: Longs, b: Longs) -> Longs {
    return subtract_longs(a, multiply_longs(b, divide_longs(a, b)));
}

// C's fmod, which is exact: the dividend's digits modulo the divisor's, 8 bits of the exponents' distance at a time.
fn truncated_remainder(a: vec4f, b: vec4f) -> vec4f {
    const FRACTION = vec4u(0x7fffff);
    let exponent = magnitude_bits(b) >> vec4u(23);
    let divisor = (magnitude_bits(b) & FRACTION) | (FRACTION + 1);
    var rest = ((magnitude_bits(a) & FRACTION) | (FRACTION + 1)) % divisor;
    var distance = max(magnitude_bits(a) >> vec4u(23), exponent) - exponent;
    while any(distance > vec4u()) {
        let shift = min(distance, vec4u(8));
        rest = (rest << shift) % divisor;
        distance -= shift;
    }
    let size = vec4f(rest) * 0x1p-23f * bitcast<vec4f>(exponent << vec4u(23));
    let exact = select(select(size, -size, is_negative(a)), a, magnitude_bits(a) < magnitude_bits(b));
    return with_bits(exact, NAN_BITS, is_zero(b) | is_nan(b) | (magnitude_bits(a) >= vec4(INFINITY_BITS)));
}

// Whether truncation rounded the quotient up.
fn has_other_sign(rest: vec4f, b: vec4f) -> vec4<bool> {
    return !is_zero(rest) & (is_negative(rest) != is_negative(b));
}

fn remainder_of_floats(a: vec4f, b: vec4f) -> vec4f {
    let rest = truncated_remainder(a, b);
    return select(rest, rest + b, has_other_sign(rest, b));
}

// The device's quotient may be just off the whole number that it should equal.
fn divide_floats(a: vec4f, b: vec4f) -> vec4f {
    let rest = truncated_remainder(a, b);
    return select(round_away((a - rest) / b) - vec4f(has_other_sign(rest, b)), a / b, is_zero(b));
}

// The float nearest to `a / b`, which WGSL's own division may miss by 2.5 steps: then a whole quotient can round down,
// and a half to the wrong side. The remainder of the digits is small, so 32 bits hold it although the products wrap.
fn nearest_quotient(a: vec4f, b: vec4f) -> vec4f {
    const FRACTION = vec4u(0x7fffff);
    let rough = a / b;
    let exponents = array(magnitude_bits(a) >> vec4u(23), magnitude_bits(b) >> vec4u(23), magnitude_bits(rough) >> vec4u(23));
    let divisor = (bitcast<vec4u>(b) & FRACTION) | (FRACTION + 1);
    let dividend = ((bitcast<vec4u>(a) & FRACTION) | (FRACTION + 1)) << (exponents[0] + 150 - exponents[1] - exponents[2]);
    let twice_rest = 2 * bitcast<vec4i>(dividend - ((bitcast<vec4u>(rough) & FRACTION) | (FRACTION + 1)) * divisor);
    let size = vec4u(abs(twice_rest));
    let steps = sign(twice_rest) * (vec4i(size > divisor) + vec4i(size > 3 * divisor) + vec4i(size > 5 * divisor));
    let are_normal = max(max(exponents[0] - 1, exponents[1] - 1), exponents[2] - 1) < vec4u(254);
    return bitcast<vec4f>(bitcast<vec4i>(rough) + select(vec4i(), steps, are_normal));
}
