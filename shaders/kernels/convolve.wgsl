// A convolution with few outputs in a group, which would leave a matrix tile empty. A thread sums up to four channels
// for a strip of ROWS places, one below another. It loads the SPAN pixels under a column of STRIP taps once for all of
// them, while neighbouring threads take neighbouring columns.
#include window

const $blocks = ($OUTPUTS + 3) / 4;
const $strips = vec3($places.x, ($places.y + $ROWS - 1) / $ROWS, $places.z);
const $strip_count = $strips.x * $strips.y * $strips.z;
const $tap_columns = vec3($kernel.x, $kernel.y / $STRIP, $kernel.z);

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let place = $unravel(item % $strip_count, $strips) * vec3(1, $ROWS, 1);
    let first_output = item / $strip_count % $blocks * 4;
    // Counted through the whole batch.
    let channel_group = item / $strip_count / $blocks;
    let outputs = min(first_output + vec4u(0, 1, 2, 3), vec4($OUTPUTS - 1));
    let filters = (channel_group % $GROUPS * $OUTPUTS + outputs) * $INPUTS * $tap_count;

#for r in ROWS
    var sum$r = vec4f();
#end
    for (var input = 0u; input < $INPUTS; input++) {
        let plane = (channel_group * $INPUTS + input) * $pixel_count;
        for (var n = 0u; n < $tap_count / $STRIP; n++) {
            let tap = $unravel(n, $tap_columns);
            let top = place * $stride + tap * $dilation - $padding;
            // Chromium clears a variable with no initialiser only once, and not in each round of a loop.
            var pixels = array<f32, $SPAN>();
#for s in SPAN
            if all(top + vec3(0, $s, 0) < $size) {
                pixels[$s] = $x(plane + $ravel(top, $size) + $s * $size.z);
            }
#end
#for t in STRIP
            let at$t = filters + input * $tap_count + $ravel(tap, $kernel) + $t * $kernel.z;
            let weights$t = vec4($weight(at$t.x), $weight(at$t.y), $weight(at$t.z), $weight(at$t.w));
#for r in ROWS
            sum$r = fma(vec4(pixels[$r * $STRIDE1 + $t]), weights$t, sum$r);
#end
#end
        }
    }

    for (var n = 0u; n < min(4, $OUTPUTS) && first_output + n < $OUTPUTS; n++) {
        let first = (channel_group * $OUTPUTS + first_output + n) * $place_count + $ravel(place, $places);
#for r in ROWS
        if place.y + $r < $places.y {
            $store(first + $r * $places.z, sum$r[n]);
        }
#end
    }
}
