// Merges neighbouring sorted runs of `$run` pairs. A thread finds where its eight outputs begin in both runs by
// bisection, then takes them one by one. The left run wins ties, which keeps the sort stable.

fn $key(at: u32) -> u32 {
    return bitcast<u32>($x(at));
}

fn $main(group: u32, lane: u32) {
    let threads_a_row = ($width + 7) / 8;
    let row = (group * $THREADS + lane) / threads_a_row;
    if row >= $rows {
        return;
    }
    let column = (group * $THREADS + lane) % threads_a_row * 8;
    let done = column & (2 * $run - 1);
    let start = row * $width + column - done;
    let end = min(start + 2 * $run, (row + 1) * $width);
    let middle = min(start + $run, end);

    var low = done - min(done, end - middle);
    var high = min(done, middle - start);
    while low < high {
        let taken = (low + high) / 2;
        if $key(start + taken) <= $key(middle + done - taken - 1) {
            low = taken + 1;
        } else {
            high = taken;
        }
    }

    var left = start + low;
    var right = middle + done - low;
    for (var at = start + done; at < min(start + done + 8, end); at++) {
        let keys = vec2($key(min(left, end - 1)), $key(min(right, end - 1)));
        let from_left = right == end || (left < middle && keys.x <= keys.y);
        $store(at, $indices(select(right, left, from_left)));
        if $planes == 2 {
            $store($rows * $width + at, bitcast<i32>(select(keys.y, keys.x, from_left)));
        }
        left += u32(from_left);
        right += u32(!from_left);
    }
}
