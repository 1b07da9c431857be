// A product too small or too thin to fill a tile. A thread sums ROWS by 4 outputs over one split of the shared axis,
// straight from memory. Each side is loaded along whichever of its axes is dense.
#include row_store

// Four depths of the rows from `row`: a vec4 for each row.
fn $block_of_a(start: u32, row: u32, depth: u32) -> mat4x4f {
    var block: mat4x4f;
#if A_ALONG_DEPTH
#for r in ROWS
    block[$r] = $a4_at(start + min(row + $r, $height - 1) * $a_row_stride, depth);
#end
    return block;
#else
#for n in 4
    block[$n] = $a4_at(start + min(depth + $n, $depth - 1) * $a_row_stride, row);
#end
    return transpose(block);
#end
}

// Four depths of the columns from `column`: a vec4 for each depth.
fn $block_of_b(start: u32, column: u32, depth: u32) -> mat4x4f {
    var block: mat4x4f;
#for n in 4
#if B_ALONG_DEPTH
    block[$n] = $b4_at(start + min(column + $n, $width - 1) * $b_row_stride, depth);
#else
    block[$n] = $b4_at(start + min(depth + $n, $depth - 1) * $b_row_stride, column);
#end
#end
#if B_ALONG_DEPTH
    block = transpose(block);
#end
    return block;
}

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let column = item % $column_tiles * 4;
    let row = item / $column_tiles % $row_tiles * $ROWS;
    let matrix = item / $column_tiles / $row_tiles;
    let starts = vec2($a_start(matrix % $batches * $height * $depth), $b_start(matrix % $batches * $width * $depth));
    let begin = matrix / $batches * $span;

    var sums: mat4x4f;
    for (var depth = begin; depth < min(begin + $span, $depth); depth += 4) {
        let a = $block_of_a(starts.x, row, depth);
        let b = $block_of_b(starts.y, column, depth);
#for n in 4
        if $RAGGED == 0 || depth + $n < $depth {
#for r in ROWS
            sums[$r] = fma(vec4(a[$r][$n]), b[$n], sums[$r]);
#end
        }
#end
    }
#for r in ROWS
    if row + $r < $height {
        $store_in_row(matrix * $height + row + $r, column, sums[$r]);
    }
#end
}
