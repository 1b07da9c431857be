// Folds each part of each row to one value, into `[parts, rows]`. `$lanes` threads share a part. With one, neighbouring
// threads take neighbouring rows, which is the coalesced order when the rows are the columns of a tensor.
#include arithmetic

var<workgroup> $partials: array<$T, $THREADS>;

fn $combine(a: $T, b: $T) -> $T {
#if SUM
    return $add(a, b);
#elif PRODUCT
    return $multiply(a, b);
#elif MAX
    return $larger(a, b);
#else
    return $smaller(a, b);
#end
}

// One thread's share of a part. Each of the four lanes of its loads has a total of its own.
fn $share(start: u32, first: u32, end: u32) -> $T {
#for n in 4
    var total$n = $identity;
#end
    for (var column = first; column < end; column += 4 * $lanes) {
        let values = $x4_at(start, column);
#for n in 4
#if LONG
        let value$n = long_at(values, $n);
#else
        let value$n = values[$n];
#end
        total$n = $combine(total$n, select($identity, value$n, column + $n < end));
#end
    }
    return $combine($combine(total0, total2), $combine(total1, total3));
}

fn $main(group: u32, lane: u32) {
    let item = (group * $THREADS + lane) / $lanes;
    let member = lane & ($lanes - 1);
    let is_real = item < $rows * $parts;
    var total = $identity;
    if is_real {
        let first = item / $rows * $part_len;
        total = $share($x_start(item % $rows * $width), first + 4 * member, min(first + $part_len, $width));
    }

    for (var stride = $lanes / 2; stride > 0; stride /= 2) {
        if member >= stride && member < 2 * stride {
            $partials[lane] = total;
        }
        workgroupBarrier();
        if member < stride {
            total = $combine(total, $partials[lane + stride]);
        }
    }
    if is_real && member == 0 {
        $store(item, total);
    }
}
