// Planes: 16 bytes of codes (low nibbles are the first half), an f16 scale.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let scale = half_in($word(row + 4u * $BLOCKS + chunk / 2u), chunk);
    return centred(byte_fields($words(row + 4u * chunk), 4u * half, 4u), scale, 8.0);
}
