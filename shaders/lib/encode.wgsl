// Quantises a block of 32 values as ggml's reference quantisers do, to the same bytes. The type is given by BITS,
// and by AFFINE (it has a minimum) or LEVELS (it is IQ4_NL).

struct $Block {
    // One byte a value, in column order.
    codes: array<vec4u, 2>,
    // The f16 scale, and above it the f16 minimum.
    scales: u32,
}

// The correctly rounded quotient of normal numbers. The device's may be 2.5 ulp off, which would move ties.
fn $divide(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec2u>(vec2(a, b));
    let digits = (bits & vec2u(0x7fffff)) | vec2u(0x800000);
    let doubled = u32(digits.x < digits.y);
    let estimate = u32(f32(digits.x << doubled) / f32(digits.y) * 0x1p23f);
    let remainder = (digits.x << (23 + doubled)) - estimate * digits.y;
    let quotient = estimate + (2 * remainder + 17 * digits.y) / (2 * digits.y) - 8;
    let exponents = vec2i((bits >> vec2u(23)) & vec2u(255));
    let exponent = exponents.x - exponents.y + 126 - i32(doubled);
    let magnitude = select(0, (u32(exponent) << 23) + quotient, exponents.x > 0 && exponents.y > 0 && exponent >= 0);
    return bitcast<f32>(min(magnitude, 0x7f800000) | ((bits.x ^ bits.y) & 0x80000000u));
}

fn $join_bytes(bytes: vec4u) -> u32 {
    return bytes.x | (bytes.y << 8) | (bytes.z << 16) | (bytes.w << 24);
}

fn $further(a: f32, b: f32) -> f32 {
    return select(a, b, abs(b) > abs(a));
}

#if LEVELS
// The index of the nearest level: the count of midpoints at or below the value.
fn $nearest_level(values: vec4f) -> vec4u {
    var index = vec4u();
    var below = -127.0;
    for (var i = 1u; i < 16; i++) {
        let level = f32((IQ4_LEVELS[i / 4] >> (i % 4 * 8)) & 255) - 128;
        index += vec4u(values >= vec4(0.5 * (below + level)));
        below = level;
    }
    return index;
}
#end

fn $encode(values: array<vec4f, 8>) -> $Block {
    const top = f32((1 << $BITS) - 1);
    var low = values[0];
    var high = values[0];
    // The first value of the largest magnitude, with its sign.
    var peak = 0.0;
#for q in 8
#if AFFINE
    low = min(low, values[$q]);
    high = max(high, values[$q]);
#else
    peak = $further($further(peak, $further(values[$q].x, values[$q].y)), $further(values[$q].z, values[$q].w));
#end
#end

    var minimum = 0.0;
#if AFFINE
    minimum = -max_lanes(-low);
    var scale = $divide(max_lanes(high) - minimum, top);
#elif BITS == 8
    var scale = $divide(abs(peak), 127);
#else
    var scale = $divide(peak, select(-0.5 * (top + 1), -127, $LEVELS == 1));
#end
    let inverse = $divide(1, scale);

    // Each clamp also keeps the product from being fused with the sum after it, which would round differently.
    var block: $Block;
    var fit = vec2f();
#for q in 8
    {
        let scaled = (values[$q] - minimum) * inverse;
#if LEVELS
        let codes = select($nearest_level(scaled), vec4u(), abs(peak) < 1e-15);
        let levels = vec4f(look_up_levels(codes, IQ4_LEVELS) & vec4u(255)) - 128;
        let weighted = values[$q] * values[$q] * levels;
        fit += vec2(dot(weighted, values[$q]), dot(weighted, levels));
#elif BITS == 8
        let bounded = clamp(scaled, vec4(-127), vec4(127));
        let whole = trunc(bounded);
        let codes = bitcast<vec4u>(vec4i(whole + trunc(2 * (bounded - whole)))) & vec4u(255);
#else
        const zero = select(0.5 * (top + 1), 0, $AFFINE == 1);
        let codes = vec4u(clamp(scaled, vec4(-zero), vec4(top - zero)) + (zero + 0.5));
#end
        block.codes[$q / 4][$q % 4] = $join_bytes(codes);
    }
#end
#if LEVELS
    // The least-squares scale for these codes, with larger values counting for more.
    scale = select($divide(fit.x, fit.y), 0, abs(peak) < 1e-15);
#end
    let halves = f16_bits(vec4(scale, minimum, 0, 0));
    block.scales = halves.x | (halves.y << 16);
    return block;
}
