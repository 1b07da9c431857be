// Running sums of rows. `$lanes` threads share a part of a row, and each owns `$owned` neighbouring columns.
// With CARRY, `carry` holds the running sums of the parts' totals, as `[rows, parts]`.
#include arithmetic

var<workgroup> $totals: array<$T, $THREADS>;

fn $main(group: u32, lane: u32) {
    let item = (group * $THREADS + lane) / $lanes;
    let member = lane & ($lanes - 1);
    let row = min(item / $parts, $rows - 1);
    let first = (item % $parts * $lanes + member) * $owned;
    let end = select(0, min(first + $owned, $width), item < $rows * $parts);
    let start = $x_start(row * $width);

#if LONG
    var own = $T();
    for (var column = first; column < end; column++) {
        own = $add(own, $x_at(start, column));
    }
    $totals[lane] = own;
#else
    var own = vec4<$T>();
    for (var column = first; column < end; column += 4) {
        own += select(vec4<$T>(), $x4_at(start, column), lanes_before(column, end));
    }
    $totals[lane] = own.x + own.y + own.z + own.w;
#end
    workgroupBarrier();
    for (var stride = 1u; stride < $lanes; stride *= 2) {
        let earlier = select($T(), $totals[lane - min(stride, member)], member >= stride);
        workgroupBarrier();
        $totals[lane] = $add($totals[lane], earlier);
        workgroupBarrier();
    }

    var sum = select($T(), $totals[lane - min(1, member)], member > 0);
#if CARRY
    if first < end && item % $parts > 0 {
        sum = $add(sum, $carry(item - 1));
    }
#end
    for (var column = first; column < end; column++) {
        sum = $add(sum, $x_at(start, column));
        $store(row * $width + column, sum);
    }
}
