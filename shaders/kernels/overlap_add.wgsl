// The adjoint of unfold: each pixel is the sum of the taps of `[planes, taps, places]` that lie on it.
#include window

fn $value(i: u32) -> f32 {
    let padded = $unravel(i % $pixel_count, $size) + $padding;
    var sum = 0.0;
    for (var tap = 0u; tap < $tap_count; tap++) {
        let corner = padded - $unravel(tap, $kernel) * $dilation;
        let place = corner / $stride;
        if all((place * $stride == corner) & (corner <= padded) & (place < $places)) {
            sum += $x((i / $pixel_count * $tap_count + tap) * $place_count + $ravel(place, $places));
        }
    }
    return sum;
}
