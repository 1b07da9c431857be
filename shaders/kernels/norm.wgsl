// One workgroup a row. It divides by the root mean square: about the mean if CENTRED, or by the LENGTH instead.
#include reduce
#include row_store

fn $main(row: u32, lane: u32) {
    let start = $x_start(row * $width);
#if CENTRED
    // Measured from the first value, so that a large common offset costs no digits.
    let pivot = $x_at(start, 0);
    var sums = vec4f();
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        sums += select(vec4f(), $x_quad_at(start, column) - pivot, lanes_before(column, $width));
    }
    let mean = $sum_all(sum_lanes(sums), lane) / f32($width);
#else
    const pivot = 0.0;
    const mean = 0.0;
#end

    var squares = vec4f();
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        let x = select(vec4f(), $x_quad_at(start, column) - pivot - mean, lanes_before(column, $width));
        squares += x * x;
    }
    let total = $sum_all(sum_lanes(squares), lane);
#if LENGTH
    let scale = 1 / max(sqrt(total), $eps);
#else
    let scale = inverseSqrt(total / f32($width) + $eps);
#end

#if WEIGHTED
    let weights = $weight_start(row * $width);
#end
#if BIASED
    let biases = $bias_start(row * $width);
#end
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        var y = ($x_quad_at(start, column) - pivot - mean) * scale;
#if WEIGHTED
        y *= $weight_quad_at(weights, column);
#end
#if BIASED
        y += $bias_quad_at(biases, column);
#end
        $store_in_row(row, column, y);
    }
}
