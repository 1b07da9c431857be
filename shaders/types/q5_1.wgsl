// Planes: 16 bytes of low nibbles, 32 fifth bits, an f16 scale and minimum.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let low = byte_fields($words(row + 4u * chunk), 4u * half, 4u);
    let high = bits_to_bytes($word(row + 4u * $BLOCKS + chunk) >> (16u * half));
    let scales = $word(row + 5u * $BLOCKS + chunk);
    return Run(low + 16u * high, half_to_f32(scales), half_to_f32(scales >> 16u));
}
