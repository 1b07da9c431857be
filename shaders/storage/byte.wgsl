// bool, u8 and i8: four elements a word. Any byte but 0 is true.

#if BOOL
fn $widen(bytes: vec4u) -> vec4i { return vec4i(bytes != vec4u()); }
#elif I8
fn $widen(bytes: vec4u) -> vec4i { return extractBits(vec4i(bytes), 0, 8); }
#else
fn $widen(bytes: vec4u) -> vec4i { return vec4i(bytes); }
#end

#if LOAD
#if FOUR
fn $access(at: u32) -> vec4i { return $widen(split_bytes($word(at / 4))); }
#else
fn $access(at: u32) -> i32 { return $widen(split_bytes($word(at / 4) >> (at % 4 * 8))).x; }
#end
#elif FOUR
fn $access(at: u32, values: vec4i) {
    let bytes = vec4u(values & vec4(0xff)) << vec4u(0, 8, 16, 24);
    $set_word(at / 4, bytes.x | bytes.y | bytes.z | bytes.w);
}
#else
fn $access(at: u32, value: i32) {
    let shift = at % 4 * 8;
    $set_bits(at / 4, 0xffu << shift, u32(value & 0xff) << shift);
}
#end
