// f32 and i32: one element a word.

#if LOAD
fn $access(at: u32) -> $T { return bitcast<$T>($word(at)); }
#end

#if LOAD_QUAD
fn $access(at: u32) -> vec4<$T> { return bitcast<vec4<$T>>($words(at)); }
#end

#if STORE
fn $access(at: u32, value: $T) { $set_word(at, bitcast<u32>(value)); }
#end

#if STORE_QUAD
fn $access(at: u32, values: vec4<$T>) { $set_words(at, bitcast<vec4u>(values)); }
#end
