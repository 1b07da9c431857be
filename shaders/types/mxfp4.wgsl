// Planes: 16 bytes of E2M1 codes (low nibbles are the first half), one exponent byte.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let exponent = ($word(row + 4u * $BLOCKS + chunk / 4u) >> (8u * (chunk & 3u))) & 255u;
    let half_scale = bitcast<f32>(select((exponent - 1u) << 23u, 0x00200000u << (exponent & 1u), exponent < 2u));
    return fp4_run($words(row + 4u * chunk) >> vec4u(4u * half), half_scale);
}
