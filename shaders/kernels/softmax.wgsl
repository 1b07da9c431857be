// One workgroup a row. Infinities never enter arithmetic, where WGSL leaves their results open.
#include reduce
#include row_store

fn $counts(x: vec4f, column: u32) -> vec4<bool> {
    return lanes_before(column, $width) & !is_minus_infinity(x);
}

fn $weights(start: u32, column: u32, peak: f32) -> vec4f {
    let x = $x_quad_at(start, column);
    return select(vec4f(), exp_below(x, vec4(peak)), $counts(x, column));
}

fn $main(row: u32, lane: u32) {
    let start = $x_start(row * $width);
    var peaks = vec4(LOWEST);
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        let x = $x_quad_at(start, column);
        peaks = max(peaks, select(peaks, x, $counts(x, column)));
    }
    let peak = $max_all(max_lanes(peaks), lane);
    var sums = vec4f();
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        sums += $weights(start, column, peak);
    }
    let total = $sum_all(sum_lanes(sums), lane);
    let scale = select(1 / total, 0.0, bitcast<u32>(total) == 0);
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
#if LOG
        // The peak's own weight is 1, so the total is below that only where the row is all -inf.
        $store_in_row(row, column, $x_quad_at(start, column) - peak - log(max(total, 1)));
#else
        $store_in_row(row, column, $weights(start, column, peak) * scale);
#end
    }
}
