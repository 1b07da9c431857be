// A team searches a part of a row. A candidate is a key in the order of the values, and its index.
// The winners of the parts are kept as `[rows, parts, 2]`, for a pass that reads them.
#include reduce

alias $Partial = vec2u;

fn $combine(a: vec2u, b: vec2u, largest: bool) -> vec2u {
    return select(a, b, b.x > a.x || (b.x == a.x && b.y < a.y));
}

fn $main(group: u32, lane: u32) {
    let item = group * $TEAMS + $team(lane);
    let row = item % $rows;
    let first = item / $rows * $part_len;
    let end = select(0, min(first + $part_len, $width), item < $rows * $parts);
    let start = $x_start(row * $width);
    var best = vec2(0u, 0xffffffffu);
    for (var column = first + 4 * $member(lane); column < end; column += 4 * $LANES) {
#if FROM_WINNERS
        let pairs = bitcast<vec4u>($x4_at(start, column));
        best = $combine($combine(best, pairs.xy, true), select(pairs.xy, pairs.zw, column + 2 < end), true);
#else
#if INTEGERS
        let keys = bitcast<vec4u>($x4_at(start, column)) ^ vec4($sign_bit);
#else
        let keys = order_keys($x4_at(start, column));
#end
        let present = select(vec4u(), keys, lanes_before(column, end));
#for n in 4
        best = $combine(best, vec2(present[$n], column + $n), true);
#end
#end
    }

    best = $reduce(best, lane, true);
    if item < $rows * $parts && $member(lane) == 0 {
#if TO_WINNERS
        let at = (row * $parts + item / $rows) * 2;
        $store(at, bitcast<i32>(best.x));
        $store(at + 1, i32(best.y));
#else
        $store(item, i32(best.y));
#end
    }
}
