// A row of logits as buckets of `$bucket_vec4s` vec4s.

fn $bucket_column(bucket: u32, vector: u32) -> u32 {
    return (bucket * $bucket_vec4s + vector) * 4;
}

// Keys in the order of the logits, and 0 for what can never be drawn.
fn $keys_at(start: u32, column: u32) -> vec4u {
    let logits = $logits4_at(start, column);
    let drawable = lanes_before(column, $width) & !is_nan(logits) & !is_minus_infinity(logits);
    return select(vec4u(), min(order_keys(logits), vec4(0xff7fffffu)), drawable);
}
