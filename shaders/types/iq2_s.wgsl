// Planes: 32 index bytes, 32 sign bytes, 8 bytes of high index bits and 16 scales of 4 bits; an f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let body = row + 20u * block;
    let group = chunk & 7u;
    let nibble = 8u * (group & 3u) + 4u * half;
    let low = (vec2u($word(body + group)) >> (16u * half + vec2u(0u, 8u))) & vec2u(255u);
    let entry = low + 256u * ((vec2u($word(body + 16u + group / 4u)) >> (nibble + vec2u(0u, 2u))) & vec2u(3u));
    let steps = steps_of_two_entries(vec2u($book(entry.x / 2u), $book(entry.y / 2u)), entry);
    let factor = half_in($word(row + 20u * $BLOCKS + block / 2u), block);
    let scale = factor * odd_factor($word(body + 18u + group / 4u) >> nibble);
    return iq2_run(steps, $word(body + 8u + group) >> (16u * half), scale);
}
