// Planes: 32 signed bytes, an f16 scale.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let scale = half_in($word(row + 8u * $BLOCKS + chunk / 2u), chunk);
    return Run($words(row + 8u * chunk + 4u * half), scale, 0.0);
}
