// The right side and the result of a tiled product that is a convolution. A matrix is a group of channels, its depth
// runs over their taps, and its columns over the places of every picture in the batch. `b` holds the pictures.
// What depends on the column alone leaves the product's loop, so a pixel costs little more than its load.
#include window

fn $start_of_b(matrix: u32) -> u32 {
    return matrix * $INPUTS * $pixel_count;
}

fn $patch_pixel(start: u32, column: u32, depth: u32) -> f32 {
    let corner = $unravel(column % $place_count, $places) * $stride - $padding;
    let first = start + column / $place_count * $GROUPS * $INPUTS * $pixel_count + $ravel(corner, $size);
    let tap = $unravel(depth % $tap_count, $kernel) * $dilation;
    var pixel = 0.0;
    if all((corner + tap < $size) | ($padding == vec3u())) {
        pixel = $b(first + (depth / $tap_count * $pixel_count + $ravel(tap, $size)));
    }
    return pixel;
}

fn $fetch_b(start: u32, column: u32, depth: u32) -> vec4f {
#for n in 4
    let pixel$n = $patch_pixel(start, min(column + $n, $width - 1), depth);
#end
    return $within(vec4(pixel0, pixel1, pixel2, pixel3), depth, false);
}

// The result is `[splits, pictures, groups, rows, places]`.
fn $result_index(matrix: u32, row: u32, column: u32) -> u32 {
    let channel = (column / $place_count * $GROUPS + matrix % $GROUPS) * $height + row;
    return matrix / $GROUPS * $GROUPS * $height * $width + channel * $place_count + column % $place_count;
}
