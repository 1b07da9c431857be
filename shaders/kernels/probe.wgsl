// The sum of the squares of a word's signed bytes, through both of the packed built-ins that the mat-vec uses.

fn $value(i: u32) -> i32 {
    return dot4I8Packed(u32($bytes), pack4xI8(vec4($bytes) >> vec4u(0, 8, 16, 24)));
}
