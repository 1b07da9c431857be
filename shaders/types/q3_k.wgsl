// Planes: 32 bytes of third bits with 64 bytes of low bits; 16 scales of 6 bits; their f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let group = chunk & 7u;
    let body = row + 24u * block + 4u * half;
    let low = byte_fields($words(body + 8u + 8u * (group / 4u)), 2u * (group & 3u), 2u);
    let high = byte_fields($words(body), group, 1u);

    let scales = row + 24u * $BLOCKS + 3u * block;
    let byte = 16u * (group & 1u) + 8u * half;
    let step_low = ($word(scales + ((group / 2u) & 1u)) >> (byte + (group & 4u))) & 15u;
    let step_high = ($word(scales + 2u) >> (byte + (group & 6u))) & 3u;
    let factor = half_in($word(row + 27u * $BLOCKS + block / 2u), block);
    return centred(low + 4u * high, factor * (f32(step_low + 16u * step_high) - 32.0), 4.0);
}
