// Arithmetic on single elements of the result's type, for kernels that serve every type.

#if LONG
fn $add(a: $T, b: $T) -> $T { return long_at(add_longs(splat_long(a), splat_long(b)), 0); }
fn $multiply(a: $T, b: $T) -> $T { return long_at(multiply_longs(splat_long(a), splat_long(b)), 0); }
fn $larger(a: $T, b: $T) -> $T { return long_at(larger_longs(splat_long(a), splat_long(b)), 0); }
fn $smaller(a: $T, b: $T) -> $T { return long_at(smaller_longs(splat_long(a), splat_long(b)), 0); }
#else
fn $add(a: $T, b: $T) -> $T { return a + b; }
fn $multiply(a: $T, b: $T) -> $T { return a * b; }
#if FLOAT
fn $larger(a: $T, b: $T) -> $T { return larger(vec4(a), vec4(b)).x; }
fn $smaller(a: $T, b: $T) -> $T { return smaller(vec4(a), vec4(b)).x; }
#else
fn $larger(a: $T, b: $T) -> $T { return max(a, b); }
fn $smaller(a: $T, b: $T) -> $T { return min(a, b); }
#end
#end
