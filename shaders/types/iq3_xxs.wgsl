// Planes: 64 index bytes with a word of signs and scale for each chunk; an f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let body = row + 24u * block;
    let entry = (vec4u($word(body + 2u * (chunk & 7u) + half)) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u);
    let at = entry / 2u;
    let steps = steps_of_four_entries(vec4u($book(at.x), $book(at.y), $book(at.z), $book(at.w)), entry);
    // 4, 12, ..., 52, and then 62.
    let magnitudes = 4u * BYTE_ONES + 8u * steps + 2u * byte_fields(steps + BYTE_ONES, 3u, 1u);
    let extra = $word(body + 16u + (chunk & 7u));
    let signs = even_signs(vec2u(extra) >> (14u * half + vec2u(0u, 7u)));
    let factor = half_in($word(row + 24u * $BLOCKS + block / 2u), block);
    return signed_run(magnitudes, signs, 0.25 * factor * odd_factor(extra >> 28u));
}
