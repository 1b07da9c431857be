// A row of logits as piles of `$pile_quads` quads.

fn $pile_column(pile: u32, quad: u32) -> u32 {
    return (pile * $pile_quads + quad) * 4;
}

// Keys in the order of the logits, and 0 for what can never be drawn.
fn $keys_at(start: u32, column: u32) -> vec4u {
    let logits = $logits_quad_at(start, column);
    let drawable = lanes_before(column, $width) & !is_nan(logits) & !is_minus_infinity(logits);
    return select(vec4u(), min(order_keys(logits), vec4(0xff7fffffu)), drawable);
}
