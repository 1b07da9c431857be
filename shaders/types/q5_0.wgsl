// Planes: 16 bytes of low nibbles, 32 fifth bits, an f16 scale.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let low = byte_fields($words(row + 4u * chunk), 4u * half, 4u);
    let high = bits_to_bytes($word(row + 4u * $BLOCKS + chunk) >> (16u * half));
    return centred(low + 16u * high, half_in($word(row + 5u * $BLOCKS + chunk / 2u), chunk), 16.0);
}
