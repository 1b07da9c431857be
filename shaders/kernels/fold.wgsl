// Folds each part of each row to one value, into `[parts, rows]`. A team shares a part.
#include folding
#include reduce

alias $Partial = $T;

fn $combine(a: $T, b: $T, largest: bool) -> $T {
    return $fold(a, b);
}

fn $main(group: u32, lane: u32) {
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
        total$n = $fold(total$n, select($identity, value$n, column + $n < end));
#end
    }
    let own = $fold($fold(total0, total2), $fold(total1, total3));
    let total = $reduce(own, lane, false);
    if item < $rows * $parts && $member(lane) == 0 {
        $store(item, total);
    }
}
