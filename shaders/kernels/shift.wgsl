// Moves one axis of `[outer, $size, $inner]` by `$shift` and gives it length `$len`. The mode fills the rest.

fn $value(i: u32) -> $T {
    let line = i / $inner;
    let outer = line / $len;
    let place = i32(line - outer * $len) - $shift;
    let last = i32($size) - 1;
#if CIRCULAR
    let source = u32(place) % $size;
#elif REFLECT
    let source = u32(last - abs(last - abs(place)));
#else
    let source = u32(clamp(place, 0, last));
#end
    let value = $x((outer * $size + source) * $inner + i - line * $inner);
#if CONSTANT
    return select($fill, value, u32(place) < $size);
#else
    return value;
#end
}
