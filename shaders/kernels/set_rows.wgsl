// One thread for each `STEP` elements of the values.

#if SATURATE
const $LARGEST_F16 = vec4f(65504);

fn $fit4(values: vec4f) -> vec4f {
    return select(clamp(values, -$LARGEST_F16, $LARGEST_F16), values, magnitude_bits(values) >= vec4(INFINITY_BITS));
}

fn $fit(value: f32) -> f32 { return $fit4(vec4(value)).x; }
#else
fn $fit4(values: $T4) -> $T4 { return values; }
fn $fit(value: $T) -> $T { return value; }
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
    $store4(at, $fit4($values4(item * 4)));
#else
    $store(at, $fit($values(item)));
#end
}
