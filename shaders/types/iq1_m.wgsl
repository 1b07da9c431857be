// As in the file: 32 index bytes, 32 nibbles (high index bits, shift), 3-bit scales that also hold an f16 factor.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let body = row + 14u * (chunk / 8u);
    let group = chunk & 7u;
    let extra = vec2u($word(body + 8u + group / 2u)) >> (16u * (group & 1u) + 8u * half + vec2u(0u, 4u));
    let low = (vec2u($word(body + group)) >> (16u * half + vec2u(0u, 8u))) & vec2u(255u);
    let entry = low + 256u * (extra & vec2u(7u));
    let steps = steps_of_two_entries(vec2u($book(entry.x / 2u), $book(entry.y / 2u)), entry);

    let scales = vec2u($word(body + 12u), $word(body + 13u));
    let factor_bytes = ((scales >> vec2u(12u)) & vec2u(15u)) | ((scales >> vec2u(24u)) & vec2u(0xf0u));
    let scale = select(scales.x, scales.y, group >= 4u) >> (8u * (group & 2u) + 6u * (group & 1u) + 3u * half);
    let factor = half_to_f32(factor_bytes.x | (factor_bytes.y << 8u));
    return iq1_run(steps, (extra >> vec2u(3u)) & vec2u(1u), factor * odd_factor(scale & 7u));
}
