// Planes: four times 8 bytes of E2M1 codes (low nibbles first), four unsigned E4M3 scales.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let words = $words(row + 4u * chunk);
    let codes = select(words.xyxy, words.zwzw, half == 1u) >> vec4u(0u, 0u, 4u, 4u);
    let byte = ($word(row + 8u * $BLOCKS + chunk / 2u) >> (16u * (chunk & 1u) + 8u * half)) & 255u;
    // E4M3 has the fields of an f16 with an exponent bias that is 8 lower. Its NaN counts as zero.
    let half_scale = select(128.0 * half_to_f32((byte & 127u) << 7u), 0.0, byte == 127u);
    return fp4_run(codes, half_scale);
}
