// Planes: 32 index bytes with 16 bits a chunk (high index bits, scale, shift); an f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let body = row + 12u * block;
    let extra = $word(body + 8u + (chunk & 7u) / 2u) >> (16u * (chunk & 1u));
    let low = (vec2u($word(body + (chunk & 7u))) >> (16u * half + vec2u(0u, 8u))) & vec2u(255u);
    let entry = low + 256u * ((vec2u(extra) >> (6u * half + vec2u(0u, 3u))) & vec2u(7u));
    let steps = steps_of_two_entries(vec2u($book(entry.x / 2u), $book(entry.y / 2u)), entry);
    let factor = half_in($word(row + 12u * $BLOCKS + block / 2u), block);
    return iq1_run(steps, vec2u((extra >> 15u) & 1u), factor * odd_factor((extra >> 12u) & 7u));
}
