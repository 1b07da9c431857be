// Planes: 16 bytes of 4-bit scales and minimums with 64 bytes of codes; the f16 factors of both.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let body = row + 20u * (chunk / 8u);
    let group = chunk & 7u;
    let steps = $word(body + group / 2u) >> (16u * (group & 1u) + 8u * half);
    let factors = $word(row + 20u * $BLOCKS + chunk / 8u);
    let codes = byte_fields($words(body + 4u + 8u * (group / 4u) + 4u * half), 2u * (group & 3u), 2u);
    return Run(codes, half_to_f32(factors) * f32(steps & 15u), -half_to_f32(factors >> 16u) * f32((steps >> 4u) & 15u));
}
