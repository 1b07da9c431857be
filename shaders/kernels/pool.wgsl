// One value a window: its maximum, its mean, or (a depthwise convolution) its sum under the taps of its channel.
#include arithmetic
#include window

fn $value(i: u32) -> $T {
    let plane = i / $place_count;
#if WEIGHTED
    let first_pixel = plane / $MULTIPLIER * $pixel_count;
#else
    let first_pixel = plane * $pixel_count;
#end
    var result = $initial;
    var count = 0.0;
    for (var tap = 0u; tap < $tap_count; tap++) {
        let pixel = $pixel(i % $place_count, tap);
        if pixel >= 0 {
            let value = $x(first_pixel + u32(pixel));
#if MAX
            result = $larger(value, result);
#elif WEIGHTED
            result += value * $weight(plane % $CHANNELS * $tap_count + tap);
#else
            result += value;
#end
            count += 1;
        }
    }
#if MEAN
    result /= select(count, f32($tap_count), $COUNT_PADDING == 1);
#end
    return result;
}
