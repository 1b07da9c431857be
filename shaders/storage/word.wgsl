// f32, i32 and u32: one element a word.

#if LOAD
#if FOUR
fn $access(at: u32) -> vec4<$T> { return bitcast<vec4<$T>>($words(at)); }
#else
fn $access(at: u32) -> $T { return bitcast<$T>($word(at)); }
#end
#elif FOUR
fn $access(at: u32, values: vec4<$T>) { $set_words(at, bitcast<vec4u>(values)); }
#else
fn $access(at: u32, value: $T) { $set_word(at, bitcast<u32>(value)); }
#end
