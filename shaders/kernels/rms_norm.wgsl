// One workgroup a row.
#include reduce
#include row_store

fn $main(row: u32, lane: u32) {
    let start = $x_start(row * $width);
    var squares = vec4f();
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        let x = select(vec4f(), $x_quad_at(start, column), lanes_before(column, $width));
        squares += x * x;
    }
    let scale = inverseSqrt($sum_all(sum_lanes(squares), lane) / f32($width) + $eps);
#if WEIGHTED
    let weights = $weight_start(row * $width);
#end
    for (var column = lane * 4; column < $width; column += $THREADS * 4) {
        var y = $x_quad_at(start, column) * scale;
#if WEIGHTED
        y *= $weight_quad_at(weights, column);
#end
        $store_in_row(row, column, y);
    }
}
