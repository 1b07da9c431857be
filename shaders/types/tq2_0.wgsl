// Planes: 64 bytes of 2-bit codes, an f16 scale. Four chunks share 32 bytes.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let codes = byte_fields($words(row + 8u * (chunk / 4u) + 4u * half), 2u * (chunk & 3u), 2u);
    return centred(codes, half_in($word(row + 16u * $BLOCKS + chunk / 16u), chunk / 8u), 1.0);
}
