// Planes: 48 bytes of five base-3 digits, 4 bytes of four, an f16 scale. A byte is a fraction of 256.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = chunk / 8u;
    let run = 2u * (chunk & 7u) + half;
    let digit = select(run - 10u, run / 2u, run < 10u);
    let power = select((0x1b090301u >> (8u * (digit & 3u))) & 255u, 81u, digit == 4u);
    let body = $words(row + 12u * block + select(8u, 4u * half, run < 10u));
    let bytes = select(body, vec4u($word(row + 12u * $BLOCKS + block)), run == 15u);
    let powers = select(vec4u(power), vec4u(1u, 3u, 9u, 27u), run == 15u);

    // Alternate bytes, so that each has room to be multiplied.
    let mask = vec4u(0x00ff00ffu);
    let even = 3u * (((bytes & mask) * powers) & mask);
    let odd = 3u * ((((bytes >> vec4u(8u)) & mask) * powers) & mask);
    let codes = ((even >> vec4u(8u)) & mask) | (odd & ~mask);
    return centred(codes, half_in($word(row + 13u * $BLOCKS + block / 2u), block), 1.0);
}
