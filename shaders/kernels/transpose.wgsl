// Copies `[outer, $width, $height]` to `[outer, $height, $width]`, four by four to a thread. Neighbouring threads go a
// short way down and then across, so that loads and stores both use all of each cache line that they touch.
#include row_store

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    let column = item / $DOWN % $across * 4;
    let band = item / $DOWN / $across;
    let outer = band / $bands;
    let row = (band % $bands * $DOWN + item % $DOWN) * 4;
    if item < $items && row < $height {
#for n in 4
        let x$n = $x4_at($x_start((outer * $width + min(column + $n, $width - 1)) * $height), row);
#end
        for (var n = 0u; n < 4; n++) {
            if row + n < $height {
                $store_in_row(outer * $height + row + n, column, vec4(x0[n], x1[n], x2[n], x3[n]));
            }
        }
    }
}
