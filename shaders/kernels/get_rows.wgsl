// Rows that this segment of the table does not hold keep what earlier segments gave.

// The row within the segment, which is past `$held_rows` if there is none.
fn $row_for(position: u32) -> u32 {
    let index = $indices(position);
    return select($held_rows, position / $count * $rows + u32(index) - $first_row, $check_index(index, $rows));
}

fn $value(i: u32) -> f32 {
    let row = $row_for(i / $width);
    if row >= $held_rows {
        return $earlier(i);
    }
    return $table_at($table_start(row * $width), i % $width);
}

#if VEC4S
fn $value4(i: u32) -> vec4f {
    let row = $row_for(i / $width);
    if row >= $held_rows {
        return $earlier4(i);
    }
    return $table4_at($table_start(row * $width), i % $width);
}
#end
