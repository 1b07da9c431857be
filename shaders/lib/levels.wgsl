// Tables of 16 levels, looked up with bit masks: that needs no memory and does four codes a word.

fn blend_bytes(unset: vec4u, chosen: vec4u, mask: vec4u) -> vec4u {
    return unset ^ ((unset ^ chosen) & mask);
}

fn one_of_four_levels(levels: u32, bit0: vec4u, bit1: vec4u) -> vec4u {
    let level = ((vec4u(levels) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u)) * BYTE_ONES;
    return blend_bytes(blend_bytes(level.xxxx, level.yyyy, bit0), blend_bytes(level.zzzz, level.wwww, bit0), bit1);
}

// Replaces each byte by the byte of `table` that its low four bits name.
fn look_up_levels(codes: vec4u, table: vec4u) -> vec4u {
    let bit0 = byte_fields(codes, 0u, 1u) * 255u;
    let bit1 = byte_fields(codes, 1u, 1u) * 255u;
    let bit2 = byte_fields(codes, 2u, 1u) * 255u;
    let low = blend_bytes(one_of_four_levels(table.x, bit0, bit1), one_of_four_levels(table.y, bit0, bit1), bit2);
    let high = blend_bytes(one_of_four_levels(table.z, bit0, bit1), one_of_four_levels(table.w, bit0, bit1), bit2);
    return blend_bytes(low, high, byte_fields(codes, 3u, 1u) * 255u);
}

// -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113, each plus 128.
const IQ4_LEVELS = vec4u(0x3f2d1801u, 0x766a5d4fu, 0xa6998d81u, 0xf1d9c5b5u);

fn iq4_run(codes: vec4u, scale: f32) -> Run {
    return Run(look_up_levels(codes, IQ4_LEVELS ^ vec4u(0x80808080u)), scale, 0.0);
}

// The levels are twice the E2M1 values (0, 1, 2, 3, 4, 6, 8, 12 and their negatives), plus 16.
fn fp4_run(codes: vec4u, half_scale: f32) -> Run {
    return centred(look_up_levels(codes, vec4u(0x13121110u, 0x1c181614u, 0x0d0e0f10u, 0x04080a0cu)), half_scale, 16.0);
}
