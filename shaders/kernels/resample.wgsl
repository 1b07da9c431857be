// Resizes the middle axis of `[outer, $size, $inner]` to `$len`. Output `j` is centred on input
// `(j * $step + $origin) / $unit - 1`: whole numbers, so that the fraction is exact on an axis of any length.

#if NEAREST
fn $value(i: u32) -> $T {
    let source = (i / $inner % $len * $step + $origin) / $unit - 1;
    return $x((i / ($inner * $len) * $size + source) * $inner + i % $inner);
}
#else
fn $weight(offset: f32) -> f32 {
    let d = abs(offset) * $narrowing;
#if CUBIC
    let near = (($sharpness + 2) * d - ($sharpness + 3)) * d * d + 1;
    return select(select(0, $sharpness * (d - 1) * (d - 2) * (d - 2), d < 2), near, d < 1);
#else
    return max(1 - d, 0);
#end
}

fn $value(i: u32) -> f32 {
    let scaled = i / $inner % $len * $step + $origin;
    let fraction = f32(scaled % $unit) / f32($unit);
    var sum = vec2f();
    for (var tap = 1 - $reach; tap <= $reach; tap++) {
        let wanted = i32(scaled / $unit) - 1 + tap;
        let source = clamp(wanted, 0, i32($size) - 1);
        // Past an edge, antialiasing drops a tap where plain interpolation repeats the last pixel.
        let weight = select($weight(f32(tap) - fraction), 0, $ANTIALIAS == 1 && source != wanted);
        if weight != 0 {
            sum += weight * vec2($x((i / ($inner * $len) * $size + u32(source)) * $inner + i % $inner), 1);
        }
    }
    return sum.x / sum.y;
}
#end
