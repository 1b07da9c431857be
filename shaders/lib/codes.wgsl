// Helpers for the weight types. They work on 16 one-byte codes at once, four to a word.

const BYTE_ONES = vec4u(0x01010101u);

// The `width` bits from bit `first` of every byte.
fn byte_fields(words: vec4u, first: u32, width: u32) -> vec4u {
    return (words >> vec4u(first)) & (BYTE_ONES * ((1u << width) - 1u));
}

// The low 16 bits, one to a byte.
fn bits_to_bytes(bits: u32) -> vec4u {
    return (((vec4u(bits) >> vec4u(0u, 4u, 8u, 12u)) & vec4u(15u)) * 0x00204081u) & BYTE_ONES;
}

// Scale `index` of a plane of f16 scales, given the word that holds it.
fn half_in(word: u32, index: u32) -> f32 {
    return half_to_f32(word >> (16u * (index & 1u)));
}

// Codes that stand for `(code - zero) * scale`.
fn centred(codes: vec4u, scale: f32, zero: f32) -> Run {
    return Run(codes, scale, -zero * scale);
}

// The scale and bias of one of the 8 groups of a Q4_K or Q5_K block, from the block's first 16 bytes.
// The first four groups keep 6 bits in one place; the others keep 4 in the last word and 2 above those six.
fn k_group(head: vec4u, group: u32) -> vec2f {
    let bytes = head.yzw >> vec3u(8u * (group & 3u));
    let late = (vec2u(bytes.z, bytes.z >> 4u) & vec2u(15u)) | ((bytes.xy >> vec2u(2u)) & vec2u(48u));
    let steps = select(bytes.xy & vec2u(63u), late, group >= 4u);
    return vec2f(half_to_f32(head.x), -half_to_f32(head.x >> 16u)) * vec2f(steps);
}
