// Planes: 128 bytes of low nibbles, 64 bytes of high bits and 16 signed scales; their f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let body = row + 52u * block;
    let low = byte_fields($words(body + 4u * (chunk & 4u) + 8u * (chunk & 1u) + 4u * half), 2u * (chunk & 2u), 4u);
    let high = byte_fields($words(body + 32u + 2u * (chunk & 4u) + 4u * half), 2u * (chunk & 3u), 2u);
    let steps = bitcast<i32>($word(body + 48u + (chunk & 7u) / 2u) << (24u - 16u * (chunk & 1u) - 8u * half)) >> 24u;
    let factor = half_in($word(row + 52u * $BLOCKS + block / 2u), block);
    return centred(low + 16u * high, factor * f32(steps), 32.0);
}
