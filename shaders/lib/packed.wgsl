// Products of weights and activations through the packed dot products of 8-bit integers.

// A vec4 as 16-bit integers: their high and their low signed bytes, then the bits of their step and of their sum.
// NaN and infinity reach the result through the step.
fn to_two_terms(values: vec4f) -> vec4u {
    const MOST_STEPS = 127 * 257;
    const LEAST_TOP = 0x08000000u;
    let sizes = magnitude_bits(values);
    let top = bitcast<f32>(max(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)), LEAST_TOP));
    let steps = round(values * (MOST_STEPS / top));
    let step = top * (1.0 / MOST_STEPS);
    let whole = vec4i(steps);
    let floats = bitcast<vec2u>(vec2(step, step * sum_lanes(steps)));
    return vec4(pack4xI8((whole + 128) >> vec4u(8)), pack4xI8(whole), floats);
}

// The sum of four codes, each less 128, times a vec4 from `to_two_terms`.
fn dot_two_terms(codes: u32, x: vec4u) -> f32 {
    let centred_codes = codes ^ 0x80808080u;
    return f32(dot4I8Packed(centred_codes, x.x) * 256 + dot4I8Packed(centred_codes, x.y)) * bitcast<f32>(x.z);
}
