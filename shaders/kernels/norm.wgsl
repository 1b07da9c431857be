// One workgroup a row, of which each thread keeps HELD vec4s in registers, so memory is read once.
// It divides by the root mean square: about the mean if CENTRED, or by the LENGTH instead.
#include reduce
#include row_store

fn $main(row: u32, lane: u32) {
    let start = $x_start(row * $width);
#for q in HELD
    let column$q = (lane + $q * $THREADS) * 4;
    let inside$q = lanes_before(column$q, $width);
    var x$q = select(vec4f(), $x4_at(start, select(0, column$q, inside$q.x)), inside$q);
#end

#if CENTRED
    // Measured from the first value, so that a large common offset costs no digits.
    let pivot = $x_at(start, 0);
    var sums = vec4f();
#for q in HELD
    x$q = select(vec4f(), x$q - pivot, inside$q);
    sums += x$q;
#end
    let mean = $sum_all(sum_lanes(sums), lane) / f32($width);
#for q in HELD
    x$q = select(vec4f(), x$q - mean, inside$q);
#end
#end

    var squares = vec4f();
#for q in HELD
    squares += x$q * x$q;
#end
    let total = $sum_all(sum_lanes(squares), lane);
#if LENGTH
    let scale = 1 / max(sqrt(total), $eps);
#else
    let scale = inverseSqrt(total / f32($width) + $eps);
#end
#for q in HELD
    $finish(row, column$q, x$q * scale);
#end
}

fn $finish(row: u32, column: u32, normal: vec4f) {
    if column < $width {
        var y = normal;
#if WEIGHTED
        y *= $weight4_at($weight_start(row * $width), column);
#end
#if BIASED
        y += $bias4_at($bias_start(row * $width), column);
#end
        $store_in_row(row, column, y);
    }
}
