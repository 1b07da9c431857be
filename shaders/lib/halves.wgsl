// Values on their way into subgroup matrices.

fn eight_halves(first: vec4f, second: vec4f) -> vec4u {
    return vec4(pack2x16float(first.xy), pack2x16float(first.zw), pack2x16float(second.xy), pack2x16float(second.zw));
}

// The power of two that brings `top` just under the largest f16, and its inverse.
fn fitting_factors(top: f32) -> vec2f {
    let exponent = clamp(bitcast<u32>(top) >> 23, 15, 254);
    return bitcast<vec2f>(vec2(268 - exponent, exponent - 14) << vec2u(23));
}
