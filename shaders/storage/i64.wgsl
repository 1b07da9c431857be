// Two words an element. Stores go through a view of the words as i32.

#if AS_FLOAT
alias $Number = f32;
#else
alias $Number = i32;
#end

fn $element(at: u32) -> $Number {
    let halves = bitcast<vec2i>($pair(at * 2));
    let fits = halves.y == (halves.x >> 31);
#if AS_FLOAT
    return select(f32(halves.y) * 4294967296.0 + f32(u32(halves.x)), f32(halves.x), fits);
#else
    // Saturating keeps an index with high bits set out of range.
    return select(0x7fffffff ^ (halves.y >> 31), halves.x, fits);
#end
}

#if LOAD
fn $access(at: u32) -> $Number { return $element(at); }
#else
fn $access(at: u32) -> vec4<$Number> {
    return vec4($element(at), $element(at + 1), $element(at + 2), $element(at + 3));
}
#end
