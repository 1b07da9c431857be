// One value a window: its maximum or its mean.
#include arithmetic
#include window

fn $value(i: u32) -> $T {
    var result = $initial;
    var count = 0.0;
    for (var tap = 0u; tap < $tap_count; tap++) {
        let pixel = $pixel(i % $place_count, tap);
        if pixel >= 0 {
            let value = $x(i / $place_count * $pixel_count + u32(pixel));
#if MAX
            result = $larger(value, result);
#else
            result += value;
#end
            count += 1;
        }
    }
#if !MAX
    result /= select(count, f32($tap_count), $COUNT_PADDING == 1);
#end
    return result;
}
