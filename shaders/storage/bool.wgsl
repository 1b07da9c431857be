// One byte an element. Any byte but 0 is true.

#if LOAD
fn $access(at: u32) -> i32 { return i32((($word(at / 4) >> (at % 4 * 8)) & 0xff) != 0); }
#end

#if LOAD_QUAD
fn $access(at: u32) -> vec4i { return vec4i(split_bytes($word(at / 4)) != vec4u()); }
#end

#if STORE
fn $access(at: u32, value: i32) {
    let shift = at % 4 * 8;
    $set_bits(at / 4, 0xffu << shift, u32(value != 0) << shift);
}
#end

#if STORE_QUAD
fn $access(at: u32, values: vec4i) {
    let bytes = vec4u(values != vec4i()) << vec4u(0, 8, 16, 24);
    $set_word(at / 4, bytes.x | bytes.y | bytes.z | bytes.w);
}
#end
