// Merges the splits of each row. A split holds its weighted sum, then its largest score and its total weight.

const $SUM_END = ($VALUE_SIZE + 3) / 4 * 4;

fn $merged(row: u32, column: u32) -> vec4f {
    let first = row * $SPLITS * ($SUM_END + 4);
    var peak = LOWEST;
#for s in SPLITS
    let state$s = $parts4(first + $s * ($SUM_END + 4) + $SUM_END).xy;
    let sum$s = $parts4(first + $s * ($SUM_END + 4) + column);
    peak = max(peak, state$s.x);
#end
    var sum = vec4f();
    var total = 0.0;
#for s in SPLITS
    let weight$s = exp_below(vec4(state$s.x), vec4(peak)).x;
    sum += weight$s * sum$s;
    total += weight$s * state$s.y;
#end
    return sum * select(1 / total, 0.0, bitcast<u32>(total) == 0);
}

fn $value(i: u32) -> f32 {
    let column = i % $VALUE_SIZE;
    return $merged(i / $VALUE_SIZE, column / 4 * 4)[column % 4];
}

#if VEC4S
fn $value4(i: u32) -> vec4f {
    return $merged(i / $VALUE_SIZE, i % $VALUE_SIZE);
}
#end
