// One thread for each `STEP` elements of the values.

#if SATURATE
fn $fit(values: vec4f) -> vec4f {
    return select(clamp(values, vec4f(-65504), vec4f(65504)), values, magnitude_bits(values) >= vec4u(0x7f800000));
}
#else
fn $fit(values: vec4<$T>) -> vec4<$T> {
    return values;
}
#end

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let position = item / $row_items;
    let batch = position / $count;
    let index = $indices(position);
    let row = batch * $rows + u32(index);
    if !$check_index(index, $rows) || row - $first_row >= $held_rows {
        return;
    }
#if WINNERS
    if u32($winners(row)) != position - batch * $count {
        return;
    }
#else
    for (var later = position + 1; later < (batch + 1) * $count; later++) {
        if $indices(later) == index {
            return;
        }
    }
#end
    let at = ((row - $first_row) * $row_items + item - position * $row_items) * $STEP;
#if STEP == 4
    $store_quad(at, $fit($values_quad(item * 4)));
#else
    $store(at, $fit(vec4($values(item))).x);
#end
}
