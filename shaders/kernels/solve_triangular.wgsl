// Substitution for `a x = b`, one column of `b` a thread. Larger systems are split into blocks first.

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let first_row = item / $columns * $size;
    var solved: array<f32, $MAX_SIZE>;
    for (var step = 0u; step < $size; step++) {
        let row = select(step, $size - 1 - step, $upper == 1);
        let start = $a_start((first_row + row) * $size);
        let at = (first_row + row) * $columns + item % $columns;
        var rest = $b(at);
        for (var earlier = 0u; earlier < step; earlier++) {
            rest -= $a_at(start, select(earlier, $size - 1 - earlier, $upper == 1)) * solved[earlier];
        }
        solved[step] = select(rest / $a_at(start, row), rest, $unit_diagonal == 1);
        $store(at, solved[step]);
    }
}
