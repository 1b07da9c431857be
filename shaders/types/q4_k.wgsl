// As in the file: 16 bytes of scales and minimums, then 128 bytes of codes. Two chunks share 32 bytes.

fn $run(row: u32, chunk: u32, half: u32) -> Run {
    let block = row + 36u * (chunk / 8u);
    let group = k_group($words(block), chunk & 7u);
    let codes = $words(block + 4u + 4u * (chunk & 6u) + 4u * half);
    return Run(byte_fields(codes, 4u * (chunk & 1u), 4u), group.x, group.y);
}
