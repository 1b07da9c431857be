// Resizes the middle axis of `[outer, SIZE, INNER]` to LEN. Output `j` is centred on input
// `(j * STEP + ORIGIN) / UNIT - 1`: whole numbers, so that the fraction is exact on an axis of any length.

fn $scaled(i: u32) -> u32 {
    return i / $INNER % $LEN * ${STEP}u + ${ORIGIN}u;
}

// The values of input `source`, for output `i` alone or for the four from it.
fn $inputs(i: u32, source: u32, four: bool) -> $T4 {
    let at = (i / ($INNER * $LEN) * $SIZE + source) * $INNER + i % $INNER;
#if VEC4S
    if four {
        return $x4(at);
    }
#end
#if LONG
    return splat_long($x(at));
#else
    return vec4($x(at));
#end
}

#if NEAREST
fn $values(i: u32, four: bool) -> $T4 {
    return $inputs(i, $scaled(i) / ${UNIT}u - 1, four);
}
#else
fn $weight(offset: f32) -> f32 {
    let d = abs(offset) * $narrowing;
#if CUBIC
    let near = (($sharpness + 2) * d - ($sharpness + 3)) * d * d + 1;
    return select(select(0, $sharpness * (d - 1) * (d - 2) * (d - 2), d < 2), near, d < 1);
#else
#if LANCZOS
    let angles = max(d, 1e-6) * vec4(3.14159265, 1.04719755, 1, 1);
    let sincs = sine(angles) / angles;
    return select(0, sincs.x * sincs.y, d < 3);
#else
    return max(1 - d, 0);
#end
#end
}

fn $values(i: u32, four: bool) -> vec4f {
    let fraction = f32($scaled(i) % ${UNIT}u) / f32(${UNIT}u);
    var sums = vec4f();
    var total = 0.0;
    for (var tap = 1 - $REACH; tap <= $REACH; tap++) {
        let wanted = i32($scaled(i) / ${UNIT}u) - 1 + tap;
        let source = clamp(wanted, 0, $SIZE - 1);
        // Past an edge, antialiasing drops a tap where plain interpolation repeats the last pixel.
        let weight = select($weight(f32(tap) - fraction), 0, $ANTIALIAS == 1 && source != wanted);
        // A tap of no weight must not pass on an infinity.
        sums += weight * select(vec4f(), $inputs(i, u32(source), four), weight != 0);
        total += weight;
    }
    return sums / total;
}
#end

fn $value(i: u32) -> $T {
#if LONG
    return long_at($values(i, false), 0);
#else
    return $values(i, false).x;
#end
}

#if VEC4S
fn $value4(i: u32) -> $T4 {
    return $values(i, true);
}
#end
