// Planes: 64 index bytes, 64 ninth index bits, 32 sign bytes and 8 scales of 4 bits; their f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let body = row + 27u * block;
    let group = chunk & 7u;
    let low = (vec4u($word(body + 2u * group + half)) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u);
    let high = vec4u($word(body + 16u + group / 4u)) >> (8u * (group & 3u) + 4u * half + vec4u(0u, 1u, 2u, 3u));
    let entry = low + 256u * (high & vec4u(1u));
    let at = entry / 2u;
    let steps = steps_of_four_entries(vec4u($book(at.x), $book(at.y), $book(at.z), $book(at.w)), entry);
    let factor = half_in($word(row + 27u * $BLOCKS + block / 2u), block);
    let scale = factor * odd_factor($word(body + 26u) >> (4u * group));
    return signed_run(2u * steps + BYTE_ONES, $word(body + 18u + group) >> (16u * half), scale);
}
