// Divides each line by its root mean square: about the mean if CENTRED, or by the LENGTH instead.
#include held_line

fn $main(group: u32, lane: u32) {
    let start = $x_start($line(group, lane) * $width);
#for q in HELD
    let inside$q = $places(lane, $q) < vec4($width);
    var x$q = select(vec4f(), $load(start, $places(lane, $q)), inside$q);
#end

#if CENTRED
    // Measured from the first value, so that a large common offset costs no digits.
    let pivot = $x_at(start, 0);
    var sums = vec4f();
#for q in HELD
    x$q = select(vec4f(), x$q - pivot, inside$q);
    sums += x$q;
#end
    let mean = $reduce(sum_lanes(sums), lane, false) / f32($width);
#for q in HELD
    x$q = select(vec4f(), x$q - mean, inside$q);
#end
#end

    var squares = vec4f();
#for q in HELD
    squares += x$q * x$q;
#end
    let total = $reduce(sum_lanes(squares), lane, false);
#if LENGTH
    let scale = 1 / max(sqrt(total), $eps);
#else
    let scale = inverseSqrt(total / f32($width) + $eps);
#end
#for q in HELD
    $store_held(group, lane, $places(lane, $q), x$q * scale);
#end
}

fn $finish(line: u32, place: u32, normal: vec4f) -> vec4f {
    var y = normal;
#if VEC4S
#if WEIGHTED
    y *= $weight4_at($weight_start(line * $width), place);
#end
#if BIASED
    y += $bias4_at($bias_start(line * $width), place);
#end
#else
#if WEIGHTED
    y *= $weight_at($weight_start(line * $width), place);
#end
#if BIASED
    y += $bias_at($bias_start(line * $width), place);
#end
#end
    return y;
}
