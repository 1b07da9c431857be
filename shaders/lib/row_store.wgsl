// Stores the vec4 at `column` of a row of `$width` elements.
fn $store_in_row(row: u32, column: u32, values: $T4) {
#if VEC4S
    $store4(row * $width + column, values);
#else
    for (var part = 0u; part < min(4, $width - column); part++) {
        $store(row * $width + column + part, values[part]);
    }
#end
}
