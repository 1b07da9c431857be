// im2col: `[planes, taps, COLUMNS]` from `[planes, pixels]`.
#include window

fn $tap(row: u32, place: u32) -> $T {
    let pixel = $pixel(place, row % $tap_count);
    return select($T(), $x(row / $tap_count * $pixel_count + u32(max(pixel, 0))), pixel >= 0);
}

fn $value(i: u32) -> $T {
    return $tap(i / $COLUMNS, $first_place + i % $COLUMNS);
}

#if VEC4S
fn $value4(i: u32) -> $T4 {
    let row = i / $COLUMNS;
    let place = $first_place + i % $COLUMNS;
    return vec4($tap(row, place), $tap(row, place + 1), $tap(row, place + 2), $tap(row, place + 3));
}
#end
