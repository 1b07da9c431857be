// Planes: 16 bytes of codes (low nibbles are the first half), an f16 scale and minimum.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let scales = $word(row + 4u * $BLOCKS + chunk);
    let codes = byte_fields($words(row + 4u * chunk), 4u * half, 4u);
    return Run(codes, half_to_f32(scales), half_to_f32(scales >> 16u));
}
