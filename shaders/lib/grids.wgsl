// Helpers for the types whose codes name entries of a code book. An entry is 16 bits: eight 2-bit or four 4-bit steps.

// Entries, given their indices and the words of the book that hold them.
fn grid_entries(words: vec4u, indices: vec4u) -> vec4u {
    return (words >> (16u * (indices & vec4u(1u)))) & vec4u(0xffffu);
}

// The 16 steps of two entries of eight.
fn steps_of_two_entries(words: vec2u, indices: vec2u) -> vec4u {
    let bytes = (grid_entries(words.xxyy, indices.xxyy) >> vec4u(0u, 8u, 0u, 8u)) & vec4u(255u);
    let pairs = bytes | (bytes << vec4u(12u));
    return byte_fields(pairs | (pairs << vec4u(6u)), 0u, 2u);
}

// The 16 steps of four entries of four.
fn steps_of_four_entries(words: vec4u, indices: vec4u) -> vec4u {
    let entries = grid_entries(words, indices);
    let pairs = (entries | (entries << vec4u(8u))) & vec4u(0x00ff00ffu);
    return byte_fields(pairs | (pairs << vec4u(4u)), 0u, 4u);
}

// 16 sign bits from two groups of seven: each eighth bit makes the count of minus signs even.
fn even_signs(groups: vec2u) -> u32 {
    let seven = groups & vec2u(127u);
    let eight = seven | ((countOneBits(seven) & vec2u(1u)) << vec2u(7u));
    return eight.x | (eight.y << 8u);
}

fn signed_run(magnitudes: vec4u, signs: u32, scale: f32) -> Run {
    let negative = magnitudes & (bits_to_bytes(signs) * 255u);
    return centred(64u * BYTE_ONES + magnitudes - 2u * negative, scale, 64.0);
}

// The odd multiplier that the low four bits stand for.
fn odd_factor(bits: u32) -> f32 {
    return f32(2u * (bits & 15u) + 1u);
}

// Steps 0, 1 and 2 are the magnitudes 8, 25 and 43.
fn iq2_run(steps: vec4u, signs: u32, scale: f32) -> Run {
    return signed_run(8u * BYTE_ONES + 17u * steps + byte_fields(steps, 1u, 1u), signs, 0.125 * scale);
}

// Steps 0, 1 and 2 are -1, 0 and 1. Each entry is then moved by an eighth: down where `down` is 1, else up.
fn iq1_run(steps: vec4u, down: vec2u, scale: f32) -> Run {
    return centred(8u * steps + 2u * (1u - down.xxyy) * BYTE_ONES, 0.125 * scale, 9.0);
}
