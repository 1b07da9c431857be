// Folds each part of each row to one value, into `[parts, rows]`. A team shares a part.
#include arithmetic
#include reduce

alias $Partial = $T;

fn $combine(a: $T, b: $T, largest: bool) -> $T {
#if SUM
    return $add(a, b);
#elif PRODUCT
    return $multiply(a, b);
#else
    return select($smaller(a, b), $larger(a, b), largest);
#end
}

fn $main(group: u32, lane: u32) {
    const largest = $MAX == 1;
    let item = group * $TEAMS + $team(lane);
    let first = item / $rows * $part_len;
    let end = select(0, min(first + $part_len, $width), item < $rows * $parts);
    let start = $x_start(item % $rows * $width);
#for n in 4
    var total$n = $identity;
#end
    for (var column = first + 4 * $member(lane); column < end; column += 4 * $LANES) {
        let values = $x4_at(start, column);
#for n in 4
#if LONG
        let value$n = long_at(values, $n);
#else
        let value$n = values[$n];
#end
        total$n = $combine(total$n, select($identity, value$n, column + $n < end), largest);
#end
    }
    let own = $combine($combine(total0, total2, largest), $combine(total1, total3, largest), largest);
    let total = $reduce(own, lane, largest);
    if item < $rows * $parts && $member(lane) == 0 {
        $store(item, total);
    }
}
