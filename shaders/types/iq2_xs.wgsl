// Planes: 32 codes of 16 bits (9 of index, 7 of signs); 16 scales of 4 bits; their f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let codes = vec2u($word(row + 2u * chunk + half)) >> vec2u(0u, 16u);
    let entry = codes & vec2u(511u);
    let steps = steps_of_two_entries(vec2u($book(entry.x / 2u), $book(entry.y / 2u)), entry);
    let scale = $word(row + 16u * $BLOCKS + chunk / 4u) >> (8u * (chunk & 3u) + 4u * half);
    let factor = half_in($word(row + 18u * $BLOCKS + chunk / 16u), chunk / 8u);
    return iq2_run(steps, even_signs(codes >> vec2u(9u)), factor * odd_factor(scale));
}
