// One workgroup for each span of a row. A candidate is a key in the order of the values, and its index.

var<workgroup> $candidates: array<vec2u, $THREADS>;

fn $better(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, b.x > a.x || (b.x == a.x && b.y < a.y));
}

fn $main(group: u32, lane: u32) {
    let row = group / $spans;
    var best = vec2(0u, 0xffffffffu);
#if FROM_WINNERS
    for (var column = lane; column < $width; column += $THREADS) {
        let at = (row * $width + column) * 2;
        best = $better(best, bitcast<vec2u>(vec2($x(at), $x(at + 1))));
    }
#else
    let start = $x_start(row * $width);
    let first = group % $spans * $span;
    let end = min(first + $span, $width);
    for (var column = first + lane * 4; column < end; column += $THREADS * 4) {
#if INTEGERS
        let keys = bitcast<vec4u>($x4_at(start, column)) ^ vec4($sign_bit);
#else
        let keys = order_keys($x4_at(start, column));
#end
        let present = select(vec4u(), keys, lanes_before(column, end));
#for part in 4
        best = $better(best, vec2(present[$part], column + $part));
#end
    }
#end

    $candidates[lane] = best;
    workgroupBarrier();
    if lane < 16 {
        for (var other = lane + 16; other < $THREADS; other += 16) {
            best = $better(best, $candidates[other]);
        }
        $candidates[lane] = best;
    }
    workgroupBarrier();
    if lane == 0 {
        for (var other = 1u; other < 16; other++) {
            best = $better(best, $candidates[other]);
        }
#if TO_WINNERS
        $store(group * 2, bitcast<i32>(best.x));
        $store(group * 2 + 1, i32(best.y));
#else
        $store(group, i32(best.y));
#end
    }
}
