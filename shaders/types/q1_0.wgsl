// Planes: 128 sign bits (1 is positive), an f16 scale.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let scale = half_in($word(row + 4u * $BLOCKS + chunk / 8u), chunk / 4u);
    return Run(bits_to_bytes($word(row + chunk) >> (16u * half)), 2.0 * scale, -scale);
}
