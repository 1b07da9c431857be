// A rate is turns a position in fixed point: 32 bits, then 16 more. Whole turns overflow away, which leaves an
// exact angle. The built-in sin and cos would then lose up to half of its digits.

fn $angles(position: i32, rates: vec4i) -> vec2u {
    return bitcast<vec2u>(position * rates.xz + (position >> 8) * rates.yw / 256);
}

fn $value(i: u32) -> f32 {
    let column = i % $WIDTH;
    if column >= $DIMS {
        return $x(i);
    }
#if INTERLEAVED
    let pair = column / 2;
    let leads = column % 2 == 0;
    let partner = select(i - 1, i + 1, leads);
#else
    let leads = column < $DIMS / 2;
    let pair = select(column - $DIMS / 2, column, leads);
    let partner = select(i - $DIMS / 2, i + $DIMS / 2, leads);
#end
    let angle = $angles($positions(i / $WIDTH), vec4($rates(pair * 2), $rates(pair * 2 + 1), 0, 0)).xxxx;
    let sine_of_angle = sine_of_turns(angle).x;
    return ($x(i) * cosine_of_turns(angle).x + $x(partner) * select(sine_of_angle, -sine_of_angle, leads)) * $magnitude;
}

#if VEC4S
fn $value4(i: u32) -> vec4f {
    let column = i % $WIDTH;
    let x = $x4(i);
    if column >= $DIMS {
        return x;
    }
    let position = $positions(i / $WIDTH);
#if INTERLEAVED
    let angles = $angles(position, $rates4(column)).xxyy;
    let partners = x.yxwz * vec4f(-1, 1, -1, 1);
#else
    let leads = column < $DIMS / 2;
    let pair = select(column - $DIMS / 2, column, leads);
    let angles = vec4($angles(position, $rates4(pair * 2)), $angles(position, $rates4(pair * 2 + 4)));
    let partners = $x4(select(i - $DIMS / 2, i + $DIMS / 2, leads)) * select(1.0, -1.0, leads);
#end
    return (x * cosine_of_turns(angles) + partners * sine_of_turns(angles)) * $magnitude;
}
#end
