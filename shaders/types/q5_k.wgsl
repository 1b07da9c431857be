// As in the file: 16 bytes of scales and minimums, 32 bytes of fifth bits, 128 bytes of low nibbles.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = row + 44u * (chunk / 8u);
    let group = k_group($words(block), chunk & 7u);
    let high = byte_fields($words(block + 4u + 4u * half), chunk & 7u, 1u);
    let low = byte_fields($words(block + 12u + 4u * (chunk & 6u) + 4u * half), 4u * (chunk & 1u), 4u);
    return Run(low + 16u * high, group.x, group.y);
}
