// One workgroup a row, of which each thread keeps HELD vec4s in registers, so memory is read once.
// Infinities never enter arithmetic, where WGSL leaves their results open.
#include reduce
#include row_store

fn $main(row: u32, lane: u32) {
    let start = $x_start(row * $width);
    var peaks = vec4(LOWEST);
#for q in HELD
    let column$q = (lane + $q * $THREADS) * 4;
    let x$q = $x4_at(start, select(0, column$q, column$q < $width));
    let counts$q = lanes_before(column$q, $width) & !is_minus_infinity(x$q);
    peaks = max(peaks, select(peaks, x$q, counts$q));
#end
    let peak = $max_all(max_lanes(peaks), lane);

    var sums = vec4f();
#for q in HELD
    let weights$q = select(vec4f(), exp_below(x$q, vec4(peak)), counts$q);
    sums += weights$q;
#end
    // The peak's own weight is 1, so the total is 0 only where the row is all -inf.
    let sum = $sum_all(sum_lanes(sums), lane);
    let total = select(sum, 1, bitcast<u32>(sum) == 0);

#for q in HELD
    if column$q < $width {
#if LOG
        $store_in_row(row, column$q, x$q - peak - log(total));
#else
        $store_in_row(row, column$q, weights$q * (1 / total));
#end
    }
#end
}
