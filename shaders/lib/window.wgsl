// A window that slides over up to three axes: depth, height and width. Unused axes have size 1 and compile away.

const $size = vec3u($SIZE0, $SIZE1, $SIZE2);
const $kernel = vec3u($KERNEL0, $KERNEL1, $KERNEL2);
const $stride = vec3u($STRIDE0, $STRIDE1, $STRIDE2);
const $padding = vec3u($PADDING0, $PADDING1, $PADDING2);
const $dilation = vec3u($DILATION0, $DILATION1, $DILATION2);
const $places = vec3u($PLACES0, $PLACES1, $PLACES2);

const $pixel_count = $size.x * $size.y * $size.z;
const $tap_count = $kernel.x * $kernel.y * $kernel.z;
const $place_count = $places.x * $places.y * $places.z;

fn $unravel(i: u32, shape: vec3u) -> vec3u {
    return vec3(i / (shape.y * shape.z), i / shape.z % shape.y, i % shape.z);
}

fn $ravel(at: vec3u, shape: vec3u) -> u32 {
    return (at.x * shape.y + at.y) * shape.z + at.z;
}

// The pixel under one tap of the window at `place`, or -1 in the padding.
fn $pixel(place: u32, tap: u32) -> i32 {
    let at = $unravel(place, $places) * $stride + $unravel(tap, $kernel) * $dilation - $padding;
    return select(-1, i32($ravel(at, $size)), all(at < $size));
}
