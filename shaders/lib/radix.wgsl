// What both kernels of a radix pass share. A workgroup takes a tile of 2048 keys of a row, and a thread every 256th.

// Padding sorts after every element.
fn $key(group: u32, place: u32) -> u32 {
    let column = group % $tiles * 2048 + place;
    if column >= $width {
        return 0xffffffffu;
    }
    let value = $x_at($x_start(group / $tiles * $width), column);
#if INDEXED
    return bitcast<u32>(value);
#elif INTEGERS
    return bitcast<u32>(value) ^ $invert ^ $sign_bit;
#else
    return order_keys(vec4(value)).x ^ $invert;
#end
}

fn $digit(key: u32) -> u32 {
    return (key >> $shift) & 255;
}

// In `[rows, 256, tiles]`, whose running sums tell where each tile's keys go.
fn $count_index(group: u32, digit: u32) -> u32 {
    return (group / $tiles * 256 + digit) * $tiles + group % $tiles;
}
