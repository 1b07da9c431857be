// Each row as f16, times a power of two that fits it to their range, and with zeros up to `$words` words. One more vec4
// follows, with the factor that undoes that. With NORM, that factor also divides by the row's root mean square.
#include team_floats

var<private> $squares: f32;

fn $values(row: u32, column: u32) -> vec4f {
    let inside = lanes_before(column, $width);
    let x = select(vec4f(), $x4_at($x_start(row * $width), select(0, column, inside.x)), inside);
    $squares += dot(x, x);
#if GAIN
    return x * select(vec4f(), $gain4_at($gain_start(row * $width), select(0, column, inside.x)), inside);
#else
    return x;
#end
}

fn $main(row: u32, lane: u32) {
    var tops = vec4f();
    for (var column = lane * 8; column < $width; column += $THREADS * 8) {
        tops = max(tops, max(abs($values(row, column)), abs($values(row, column + 4))));
    }
    var factors = fitting_factors($reduce(max_lanes(tops), lane, true));
#if NORM
    factors.y *= inverseSqrt($reduce($squares, lane, false) / f32($width) + $eps);
#end
    for (var word = lane * 4; word < $words; word += $THREADS * 4) {
        let halves = eight_halves($values(row, word * 2) * factors.x, $values(row, word * 2 + 4) * factors.x);
        $store4(row * ($words + 4) + word, bitcast<vec4i>(halves));
    }
    if lane == 0 {
        $store4(row * ($words + 4) + $words, vec4(bitcast<i32>(factors.y)));
    }
}
