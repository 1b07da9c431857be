// Planes: for each chunk, 4 index bytes and a word of signs and scale; an f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let entry = (vec2u($word(row + 2u * chunk)) >> (16u * half + vec2u(0u, 8u))) & vec2u(255u);
    let extra = $word(row + 2u * chunk + 1u);
    let steps = steps_of_two_entries(vec2u($book(entry.x / 2u), $book(entry.y / 2u)), entry);
    let signs = even_signs(vec2u(extra) >> (14u * half + vec2u(0u, 7u)));
    let factor = half_in($word(row + 16u * $BLOCKS + chunk / 16u), chunk / 8u);
    return iq2_run(steps, signs, factor * odd_factor(extra >> 28u));
}
