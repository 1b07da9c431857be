// `reduce` for the sum of floats, or with `largest` for their maximum.
#include reduce

alias $Partial = f32;

fn $combine(a: f32, b: f32, largest: bool) -> f32 {
    return select(a + b, max(a, b), largest);
}
