// The adjoint of unfold: each pixel is the sum of the taps of `[planes, taps, places]` that lie on it.
#include arithmetic
#include window

fn $value(i: u32) -> $T {
    let padded = $unravel(i % $pixel_count, $size) + $padding;
    var sum = $T();
    for (var tap = 0u; tap < $tap_count; tap++) {
        let corner = padded - $unravel(tap, $kernel) * $dilation;
        let place = corner / $stride;
        if all((place * $stride == corner) & (corner <= padded) & (place < $places)) {
            sum = $add(sum, $x((i / $pixel_count * $tap_count + tap) * $place_count + $ravel(place, $places)));
        }
    }
    return sum;
}
