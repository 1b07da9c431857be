// How two values of a reduction combine.
#include arithmetic

fn $fold(a: $T, b: $T) -> $T {
#if SUM
    return $add(a, b);
#elif PRODUCT
    return $multiply(a, b);
#elif MAX
    return $larger(a, b);
#else
    return $smaller(a, b);
#end
}
