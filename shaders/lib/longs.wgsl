// i64 arithmetic in two's complement. One value is a vec2u with the low word first.

// Four values.
struct Longs {
    low: vec4u,
    high: vec4u,
}

fn splat_long(value: vec2u) -> Longs {
    return Longs(value.xxxx, value.yyyy);
}

fn gather_longs(a: vec2u, b: vec2u, c: vec2u, d: vec2u) -> Longs {
    return Longs(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y));
}

fn long_at(values: Longs, lane: u32) -> vec2u {
    return vec2(values.low[lane], values.high[lane]);
}

fn select_longs(otherwise: Longs, then: Longs, condition: vec4<bool>) -> Longs {
    return Longs(select(otherwise.low, then.low, condition), select(otherwise.high, then.high, condition));
}

fn are_negative_longs(x: Longs) -> vec4<bool> {
    return vec4i(x.high) < vec4i();
}

fn are_zero_longs(x: Longs) -> vec4<bool> {
    return (x.low | x.high) == vec4u();
}

fn add_longs(a: Longs, b: Longs) -> Longs {
    let low = a.low + b.low;
    return Longs(low, a.high + b.high + vec4u(low < a.low));
}

fn subtract_longs(a: Longs, b: Longs) -> Longs {
    return Longs(a.low - b.low, a.high - b.high - vec4u(a.low < b.low));
}

fn negate_longs(x: Longs) -> Longs {
    return subtract_longs(Longs(), x);
}

fn abs_of_longs(x: Longs) -> Longs {
    return select_longs(x, negate_longs(x), are_negative_longs(x));
}

fn sign_of_longs(x: Longs) -> Longs {
    return ints_to_longs(select(vec4i(!are_zero_longs(x)), vec4(-1), are_negative_longs(x)));
}

// The high word of the low words' product comes from their 16-bit halves, whose products fit a word.
fn multiply_longs(a: Longs, b: Longs) -> Longs {
    const HALF = vec4u(16);
    const MASK = vec4u(0xffff);
    let inner = (a.low >> HALF) * (b.low & MASK) + (((a.low & MASK) * (b.low & MASK)) >> HALF);
    let outer = (a.low & MASK) * (b.low >> HALF) + (inner & MASK);
    let carried = (a.low >> HALF) * (b.low >> HALF) + (inner >> HALF) + (outer >> HALF);
    return Longs(a.low * b.low, carried + a.low * b.high + a.high * b.low);
}

fn and_of_longs(a: Longs, b: Longs) -> Longs {
    return Longs(a.low & b.low, a.high & b.high);
}

fn or_of_longs(a: Longs, b: Longs) -> Longs {
    return Longs(a.low | b.low, a.high | b.high);
}

fn xor_of_longs(a: Longs, b: Longs) -> Longs {
    return Longs(a.low ^ b.low, a.high ^ b.high);
}

// WGSL takes a count modulo 32, so the bits that cross between the words move in two steps.
fn shift_longs_left(x: Longs, count: Longs) -> Longs {
    let within = Longs(x.low << count.low, (x.high << count.low) | ((x.low >> vec4u(1)) >> ~count.low));
    return select_longs(within, Longs(vec4u(), within.low), count.low >= vec4(32));
}

fn shift_longs_right(x: Longs, count: Longs) -> Longs {
    let high = vec4i(x.high) >> count.low;
    let within = Longs((x.low >> count.low) | ((x.high << vec4u(1)) << ~count.low), vec4u(high));
    return select_longs(within, ints_to_longs(high), count.low >= vec4(32));
}

fn relate_longs(a: Longs, b: Longs) -> vec4i {
    return select(relate_ints(vec4i(a.high), vec4i(b.high)), relate_words(a.low, b.low), a.high == b.high);
}

fn smaller_longs(a: Longs, b: Longs) -> Longs {
    return select_longs(b, a, relate_longs(a, b) == vec4(1));
}

fn larger_longs(a: Longs, b: Longs) -> Longs {
    return select_longs(a, b, relate_longs(a, b) == vec4(1));
}

fn ints_to_longs(x: vec4i) -> Longs {
    return Longs(vec4u(x), vec4u(x >> vec4u(31)));
}

fn saturate_long(value: vec2u) -> i32 {
    let words = vec2i(value);
    return select(0x7fffffff ^ (words.y >> 31), words.x, words.y == (words.x >> 31));
}

fn floats_to_longs(x: vec4f) -> Longs {
    let size = trunc(min(abs(x), vec4f(0x1p63f)));
    let high = floor(size * 0x1p-32f);
    let magnitude = Longs(vec4u(size - high * 0x1p32f), vec4u(high));
    let nearest = select_longs(magnitude, splat_long(vec2(0xffffffffu, 0x7fffffffu)), x >= vec4f(0x1p63f));
    return select_longs(nearest, negate_longs(magnitude), x < vec4f());
}

// Both halves are exact, so only their sum rounds. SwiftShader's own conversion rounds twice from 2^31.
fn unsigned_to_floats(x: vec4u) -> vec4f {
    return vec4f(x >> vec4u(16)) * 65536 + vec4f(x & vec4u(0xffff));
}

// The top 32 bits round as the whole value would, if the lowest of them tells whether any later bit is set.
fn longs_to_floats(x: Longs) -> vec4f {
    let size = abs_of_longs(x);
    let shift = countLeadingZeros(size.high | vec4u(1));
    let top = (size.high << shift) | ((size.low >> vec4u(1)) >> (31 - shift));
    let large = ldexp(unsigned_to_floats(top | vec4u((size.low << shift) != vec4u())), 32 - vec4i(shift));
    let magnitude = select(large, unsigned_to_floats(size.low), size.high == vec4u());
    return select(magnitude, -magnitude, are_negative_longs(x));
}
