// Twice the sum of the squares of a word's signed bytes, through the packed built-in that the mat-vec uses; plus 1 if
// the device keeps an f16 that is subnormal.

fn $value(i: u32) -> i32 {
    return 2 * dot4I8Packed(u32($bytes), u32($bytes)) + i32(unpack2x16float($least_half).x * 0x1p24f);
}
