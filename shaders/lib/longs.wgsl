// Conversions to i64, as its low word at even indices and its high word at odd ones.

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
