// The adjoint of unfold: each pixel is the sum of the taps of `[planes, taps, places]` that lie on it.
#include arithmetic
#include window

// Along an axis with no dilation, only the taps that are a stride apart can lie on one pixel.
const $tap_step = select(vec3u(1), $stride, $dilation == vec3u(1));
const $candidates = ($kernel + $tap_step - 1) / $tap_step;

fn $value(i: u32) -> $T {
    let padded = $unravel(i % $pixel_count, $size) + $padding;
    var sum = $T();
    for (var n = 0u; n < $candidates.x * $candidates.y * $candidates.z; n++) {
        let tap = padded % $tap_step + $unravel(n, $candidates) * $tap_step;
        let corner = padded - tap * $dilation;
        let place = corner / $stride;
        if all((place * $stride == corner) & (corner <= padded) & (place < $places) & (tap < $kernel)) {
            let plane = i / $pixel_count * $tap_count + $ravel(tap, $kernel);
            sum = $add(sum, $x(plane * $place_count + $ravel(place, $places)));
        }
    }
    return sum;
}
