// Sine and cosine of any float, and the arctangent. The built-ins promise 11 bits, and only within [-pi, pi].

// Word `index` of the bits of 1 / 2pi, counted from the word before the binary point.
fn turn_digits(index: vec4u) -> vec4u {
    let odd = index % 2 == vec4u(1);
    let first = select(vec4u(), vec4(0x28be60dbu), odd);
    let second = select(vec4(0x9391054au), vec4(0x7f09d5f4u), odd);
    let third = select(vec4(0x7d4d3770u), vec4(0x36d8a566u), odd);
    let late = select(third, vec4(0x4f10e410u), index > vec4u(5));
    return select(select(first, second, index > vec4u(1)), late, index > vec4u(3));
}

// `|x| / 2pi` in units of 2^-32. Whole turns overflow away, so only 64 digits of 1 / 2pi matter to each exponent.
fn turns_of(x: vec4f) -> vec4u {
    let exponent = magnitude_bits(x) >> vec4u(23);
    let digits = (magnitude_bits(x) & vec4(0x7fffffu)) | vec4(0x800000u);
    let word = (exponent - 118) / 32;
    let shift = (exponent - 118) % 32;
    let middle = turn_digits(word + 1);
    let high = (turn_digits(word) << shift) | ((middle >> vec4u(1)) >> (31 - shift));
    let low = (middle << shift) | ((turn_digits(word + 2) >> vec4u(1)) >> (31 - shift));
    let reduced = digits * high + vec4u(vec4f(digits) * (vec4f(low) * 0x1p-32f));
    return select(reduced, vec4u(min(abs(x), vec4f(1)) * 683565275.6), exponent < vec4u(126));
}

fn sine_series(angle: vec4f) -> vec4f {
    let s = angle * angle;
    let tail = 1.0 / 362880 - s * (1.0 / 39916800 - s * (1.0 / 6227020800.0));
    return angle * (1 - s * (1.0 / 6 - s * (1.0 / 120 - s * (1.0 / 5040 - s * tail))));
}

// Of angles in units of 2^-32 turns.
fn sine_of_turns(turns: vec4u) -> vec4f {
    let folded = select(turns, 0x80000000u - turns, turns + 0x40000000u > vec4(0x80000000u));
    return sine_series(vec4f(bitcast<vec4i>(folded)) * (6.283185307179586 / 4294967296.0));
}

fn cosine_of_turns(turns: vec4u) -> vec4f {
    return select(sine_of_turns(turns + 0x40000000u), vec4f(1), turns + 0x10000u < vec4(0x20000u));
}

fn sine(x: vec4f) -> vec4f {
    let turns = turns_of(x);
    let finite = select(sine_of_turns(select(turns, 0 - turns, x < vec4f())), sine_series(x), abs(x) < vec4f(1));
    return with_bits(finite, NAN_BITS, magnitude_bits(x) >= vec4(INFINITY_BITS));
}

fn cosine(x: vec4f) -> vec4f {
    return with_bits(cosine_of_turns(turns_of(x)), NAN_BITS, magnitude_bits(x) >= vec4(INFINITY_BITS));
}

// `atan2`. The ratio is folded to within tan(pi / 8) of 0, where the series is short.
fn angle_of(y: vec4f, x: vec4f) -> vec4f {
    const PI = 3.141592653589793;
    let is_steep = magnitude_bits(y) > magnitude_bits(x);
    let small = abs(select(y, x, is_steep));
    let large = abs(select(x, y, is_steep));
    let finite = select(small / large, vec4f(), is_zero(small) | is_infinity(large));
    let ratio = select(finite, vec4f(1), is_infinity(small));
    let is_folded = ratio > vec4f(0.41421356);
    let t = select(ratio, (ratio - 1) / (ratio + 1), is_folded);
    let s = t * t;
    let tail = 1.0 / 9 - s * (1.0 / 11 - s * (1.0 / 13 - s * (1.0 / 15)));
    var angle = t * (1 - s * (1.0 / 3 - s * (0.2 - s * (1.0 / 7 - s * tail)))) + select(vec4f(), vec4(PI / 4), is_folded);
    angle = select(angle, PI / 2 - angle, is_steep);
    angle = select(angle, PI - angle, bitcast<vec4i>(x) < vec4i());
    return with_bits(select(angle, -angle, bitcast<vec4i>(y) < vec4i()), NAN_BITS, is_nan(x) | is_nan(y));
}
