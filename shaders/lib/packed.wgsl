// Products of weights and activations through the packed dot products of 8-bit integers.

// Four whole numbers, each in the low 16 bits with 128 added, as their high and their low signed bytes.
fn two_terms(bits: vec4u) -> vec2u {
    const EVEN_BYTES = 0x00ff00ffu;
    let pairs = (bits.xy & vec2u(0xffff)) | (bits.zw << vec2u(16));
    let high = ((pairs.x >> 8) & EVEN_BYTES) | (pairs.y & ~EVEN_BYTES);
    return vec2(high, ((pairs.x & EVEN_BYTES) | ((pairs.y << 8) & ~EVEN_BYTES)) ^ 0x80808080u);
}

// Eight values as 16-bit integers: the two terms of each four, then the bits of their step and of their sum.
// NaN and infinity reach the result through the step.
fn pack_eight(first: vec4f, second: vec4f) -> array<vec4u, 2> {
    const MOST_STEPS = 127 * 257;
    const LEAST_TOP = 0x08000000u;
    // The last bit of this is worth 1, so a sum with it is rounded, and holds the whole number in its low bits.
    const ROUNDER = vec4(0x1.8p23f + 128);
    let sizes = max(magnitude_bits(first), magnitude_bits(second));
    let top = bitcast<f32>(max(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)), LEAST_TOP));
    let a = bitcast<vec4u>(fma(first, vec4(MOST_STEPS / top), ROUNDER));
    let b = bitcast<vec4u>(fma(second, vec4(MOST_STEPS / top), ROUNDER));
    let steps = bitcast<i32>(dot(a + b - 2 * bitcast<vec4u>(ROUNDER), vec4u(1)));
    let step = top * (1.0 / MOST_STEPS);
    return array(vec4(two_terms(a), two_terms(b)), bitcast<vec4u>(vec4(step, step * f32(steps), 0, 0)));
}

// The sum of eight codes times the values from `pack_eight`.
fn dot_eight(codes: vec2u, terms: vec4u, floats: vec4u) -> f32 {
    let high = dot4I8Packed(codes.x, terms.x) + dot4I8Packed(codes.y, terms.z);
    return f32(high * 256 + dot4I8Packed(codes.x, terms.y) + dot4I8Packed(codes.y, terms.w)) * bitcast<f32>(floats.x);
}
