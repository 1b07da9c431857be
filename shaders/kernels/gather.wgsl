// Picks along the middle axis of `[outer, $size, $inner]`, with indices of shape `[outer, $len, $inner]`.

fn $value(i: u32) -> $T {
    let index = $indices(i);
#if CHECKED
    if !$check_index(index, $size) {
        return $T();
    }
#end
    return $x((i / ($len * $inner) * $size + u32(index)) * $inner + i % $inner);
}
