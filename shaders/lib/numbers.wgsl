// Number formats, by their bits: WGSL leaves rounding, subnormals, infinities and NaN to the device.

const LOWEST = -0x1.fffffep+127f;

fn split_bytes(word: u32) -> vec4u {
    return (vec4(word) >> vec4u(0, 8, 16, 24)) & vec4u(0xff);
}

fn magnitude_bits(values: vec4f) -> vec4u {
    return bitcast<vec4u>(values) & vec4u(0x7fffffff);
}

fn is_nan(values: vec4f) -> vec4<bool> {
    return magnitude_bits(values) > vec4u(0x7f800000);
}

fn is_minus_infinity(values: vec4f) -> vec4<bool> {
    return bitcast<vec4u>(values) == vec4u(0xff800000u);
}

// Unsigned keys in the order of the values, with NaN above infinity and the two zeros equal.
fn order_keys(values: vec4f) -> vec4u {
    let magnitude = magnitude_bits(values);
    let keys = select(0x80000000u + magnitude, 0x80000000u - magnitude, bitcast<vec4i>(values) < vec4i());
    return select(keys, vec4u(0xffffffffu), is_nan(values));
}

// The f16 in the low bits, subnormals included.
fn half_to_f32(bits: u32) -> f32 {
    if KEEPS_SUBNORMAL_HALVES {
        return unpack2x16float(bits).x;
    }
    let subnormal = bitcast<f32>(bitcast<u32>(f32(bits & 0x3ff) * 0x1p-24f) | ((bits & 0x8000) << 16));
    return select(unpack2x16float(bits).x, subnormal, (bits & 0x7c00) == 0);
}

// Rounds to nearest, ties to even.
fn f16_bits(values: vec4f) -> vec4u {
    let magnitude = magnitude_bits(values);
    let odd = (magnitude >> vec4u(13)) & vec4u(1);
    let normal = min((magnitude - 0x38000000u + 0xfffu + odd) >> vec4u(13), vec4u(0x7c00));
    // The last bit of 0.5 is worth the smallest f16, so the sum does the rounding.
    let subnormal = bitcast<vec4u>(bitcast<vec4f>(min(magnitude, vec4u(0x38800000))) + 0.5) - 0x3f000000u;
    let rounded = select(normal, subnormal, magnitude < vec4u(0x38800000));
    return select(rounded, vec4u(0x7e00), is_nan(values)) | ((bitcast<vec4u>(values) >> vec4u(16)) & vec4u(0x8000));
}

fn bf16_bits(values: vec4f) -> vec4u {
    let bits = bitcast<vec4u>(values);
    return select((bits + 0x7fffu + ((bits >> vec4u(16)) & vec4u(1))) >> vec4u(16), vec4u(0x7fc0), is_nan(values));
}

fn round_to_f16(values: vec4f) -> vec4f {
    let bits = f16_bits(values);
    return vec4(unpack2x16float(bits.x | (bits.y << 16)), unpack2x16float(bits.z | (bits.w << 16)));
}

fn round_to_bf16(values: vec4f) -> vec4f {
    return bitcast<vec4f>(bf16_bits(values) << vec4u(16));
}

fn sum_lanes(values: vec4f) -> f32 {
    return (values.x + values.y) + (values.z + values.w);
}

fn max_lanes(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// Which lanes of the vec4 at `first` lie before `end`.
fn lanes_before(first: u32, end: u32) -> vec4<bool> {
    return first + vec4u(0, 1, 2, 3) < vec4(end);
}

// `exp(x - peak)`, and exactly 0 where that is too small to matter or the difference overflows.
fn exp_below(x: vec4f, peak: vec4f) -> vec4f {
    let difference = x - peak;
    return select(exp(difference), vec4f(), difference < vec4f(-100));
}
