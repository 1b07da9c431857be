// Marks each row of a table with the last position whose index names it.

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item < $items {
        let row = u32($indices(item));
        if row < $rows {
            $store_max(item / $count * $rows + row, i32(item % $count));
        }
    }
}
