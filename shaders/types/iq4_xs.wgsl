// Planes: 128 bytes of codes; an f16 factor with the high 2 bits of 8 scales, and their low nibbles.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let scales = row + 32u * $BLOCKS + 2u * (chunk / 8u);
    let head = $word(scales);
    let group = chunk & 7u;
    let steps = (($word(scales + 1u) >> (4u * group)) & 15u) + 16u * ((head >> (16u + 2u * group)) & 3u);
    return iq4_run($words(row + 4u * chunk) >> vec4u(4u * half), half_to_f32(head) * (f32(steps) - 32.0));
}
