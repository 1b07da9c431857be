// Running folds of lines, into `[outer, $width, $inner]`. A team takes a part of a line, as four stretches in each of which
// a thread owns four neighbours. With CARRY, `carry` holds the running folds of the parts' totals, as `[parts, rows]`.
#include folding
#include team

#if LANES > 1
var<workgroup> $totals: array<array<$T, $THREADS>, 4>;
#end

fn $main(group: u32, lane: u32) {
    let item = group * $TEAMS + $team(lane);
    let member = $member(lane);
    let row = item % $rows;
    let first = item / $rows * $part_len + 4 * member;
    let end = select(0, $width, item < $rows * $parts);
    let start = $x_start(row * $width);

#for q in 4
    let column$q = first + $q * 4 * $LANES;
    let values$q = $x4_at(start, select(0, column$q, column$q < end));
    var sums$q: array<$T, 4>;
    var own$q = $identity;
#for n in 4
#if LONG
    own$q = $fold(own$q, select($identity, long_at(values$q, $n), column$q + $n < end));
#else
    own$q = $fold(own$q, select($identity, values$q[$n], column$q + $n < end));
#end
    sums$q[$n] = own$q;
#end
#end

#if LANES > 1
    for (var stride = 1u; ; stride *= 2) {
#for q in 4
        $totals[$q][lane] = own$q;
#end
        workgroupBarrier();
        if stride == $LANES {
            break;
        }
#for q in 4
        own$q = $fold(own$q, select($identity, $totals[$q][lane - min(stride, member)], member >= stride));
#end
        workgroupBarrier();
    }
#end

    var carried = $identity;
#if CARRY
    if end > 0 && item >= $rows {
        carried = $carry(item - $rows);
    }
#end
#for q in 4
#if LANES > 1
    $finish(row, column$q, end, $fold(carried, select($identity, $totals[$q][lane - min(1, member)], member > 0)), sums$q);
    carried = $fold(carried, $totals[$q][lane - member + $LANES - 1]);
#else
    $finish(row, column$q, end, carried, sums$q);
    carried = $fold(carried, own$q);
#end
#end
}

fn $finish(row: u32, column: u32, end: u32, before: $T, sums: array<$T, 4>) {
#if VEC4S
    if column < end {
#for n in 4
        let value$n = $fold(before, sums[$n]);
#end
        $store4(row * $width + column, vec4(value0, value1, value2, value3));
    }
#else
    let first = row / $inner * $inner * ($width - 1) + row;
#for n in 4
    if column + $n < end {
        $store(first + (column + $n) * $inner, $fold(before, sums[$n]));
    }
#end
#end
}
