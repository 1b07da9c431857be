// The exact product of integer matrices, one thread an element. Sums wrap round.
#include arithmetic

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let row = item / $width;
    let a_row = $a_start(row * $depth);
    let b_matrix = $b_start(row / $height * $depth * $width);
    var sum = $T();
    for (var step = 0u; step < $depth; step++) {
        sum = $add(sum, $multiply($a_at(a_row, step), $b_at(b_matrix + step * $b_row_stride, item % $width)));
    }
    $store(item, sum);
}
