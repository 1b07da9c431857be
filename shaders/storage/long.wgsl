// i64: two words an element, the low one first.

#if LOAD
#if FOUR
fn $access(at: u32) -> Longs {
    let first = $words(at * 2);
    let second = $words(at * 2 + 4);
    return Longs(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
}
#else
fn $access(at: u32) -> vec2u { return $pair(at * 2); }
#end
#elif FOUR
fn $access(at: u32, values: Longs) {
    $set_words(at * 2, vec4(values.low.xy, values.high.xy).xzyw);
    $set_words(at * 2 + 4, vec4(values.low.zw, values.high.zw).xzyw);
}
#else
fn $access(at: u32, value: vec2u) { $set_pair(at * 2, value); }
#end
