// The register-tiled product. Each thread owns ROW_VEC4S by COLUMN_VEC4S blocks of 4 by 4 outputs.
//
// A tile of each side is staged in `scratch` as DEPTH lines. Four lines hold, in one slot, a 4 by 4 block: its
// vec4s lie along whichever axis is dense in memory, and a transpose in registers, which is free, evens that out.
// Where a thread fetches four whole rows of `a` (A_TRANSPOSED), it transposes them as it stages, so that the products
// need only one line at a time in registers.
// The next tile is fetched into registers while this one is multiplied, outside any branch so that the two overlap.

const $A_SLOTS = $ROW_THREADS * $ROW_VEC4S;
const $B_SLOTS = $COLUMN_THREADS * $COLUMN_VEC4S;
const $A_LINE = $A_SLOTS + 1;
const $B_LINE = $B_SLOTS + 1;
const $B_BASE = $DEPTH * $A_LINE;

// For the nth vec4 of a tile: its outer index, its depth and its place in `scratch`.
fn $along_depth(n: u32, slots: u32) -> vec3u {
    let outer = n / $DEPTH_VEC4S;
    let depth = n % $DEPTH_VEC4S * 4;
    return vec3(outer, depth, (depth + outer % 4) * (slots + 1) + outer / 4);
}

fn $across_depth(n: u32, slots: u32) -> vec3u {
    return vec3(n % slots * 4, n / slots, n / slots * (slots + 1) + n % slots);
}

fn $place_a(lane: u32, load: u32) -> vec3u {
#if A_TRANSPOSED
    let slot = lane / $DEPTH_VEC4S;
    let depth = lane % $DEPTH_VEC4S * 4;
    return vec3(slot * 4 + load, depth, (depth + load) * $A_LINE + slot);
#elif A_ALONG_DEPTH
    return $along_depth(lane + load * $THREADS, $A_SLOTS);
#else
    return $across_depth(lane + load * $THREADS, $A_SLOTS);
#end
}

fn $place_b(n: u32) -> vec3u {
#if B_BLOCKS
    return vec3(n % $B_SLOTS * 4 + n / $B_SLOTS, 0, n / $B_SLOTS * $B_LINE + n % $B_SLOTS);
#elif B_ALONG_DEPTH
    return $along_depth(n, $B_SLOTS);
#else
    return $across_depth(n, $B_SLOTS);
#end
}

fn $within(values: vec4f, depth: u32, along_depth: bool) -> vec4f {
#if RAGGED
    return select(vec4f(), values, select(vec4(depth < $depth), lanes_before(depth, $depth), along_depth));
#else
    return values;
#end
}

fn $fetch_a(start: u32, row: u32, depth: u32) -> vec4f {
#if A_ALONG_DEPTH
    return $within($a4_at(start + min(row, $height - 1) * $a_row_stride, depth), depth, true);
#else
    return $within($a4_at(start + depth * $a_row_stride, row), depth, false);
#end
}

#if PATCHES
#include patches
#else
fn $start_of_b(matrix: u32) -> u32 {
    return $b_start(matrix * $width * $depth);
}

fn $result_index(matrix: u32, row: u32, column: u32) -> u32 {
    return (matrix * $height + row) * $width + column;
}

#if B_BLOCKS
fn $fetch_b(start: u32, column: u32, depth: u32) -> Run {
    return $b_run($b_row(start + min(column, $width - 1) * $b_row_stride), depth / 32, depth / 16 % 2);
}
#else
fn $fetch_b(start: u32, column: u32, depth: u32) -> vec4f {
#if B_ALONG_DEPTH
    return $within($b4_at(start + min(column, $width - 1) * $b_row_stride, depth), depth, true);
#else
    return $within($b4_at(start + depth * $b_row_stride, column), depth, false);
#end
}
#end
#end

// One thread's share of a tile of each side.
struct $Share {
#for n in A_LOADS
    a$n: vec4f,
#end
#for n in B_LOADS
#if B_BLOCKS
    b$n: Run,
#else
    b$n: vec4f,
#end
#end
}

fn $fetch(starts: vec2u, corner: vec2u, depth: u32, lane: u32) -> $Share {
    var share: $Share;
#for n in A_LOADS
    let a$n = $place_a(lane, $n);
    share.a$n = $fetch_a(starts.x, corner.x + a$n.x, depth + a$n.y);
#end
#for n in B_LOADS
    let b$n = $place_b(lane + $n * $THREADS);
    share.b$n = $fetch_b(starts.y, corner.y + b$n.x, depth + b$n.y);
#end
    return share;
}

fn $stage(share: $Share, lane: u32) {
#for n in A_LOADS
#if A_TRANSPOSED
    scratch[$place_a(lane, $n).z] = vec4(share.a0[$n], share.a1[$n], share.a2[$n], share.a3[$n]);
#else
    if lane + $n * $THREADS < $A_SLOTS * $DEPTH {
        scratch[$place_a(lane, $n).z] = share.a$n;
    }
#end
#end
#for n in B_LOADS
    let b$n = $place_b(lane + $n * $THREADS);
#if B_BLOCKS
    if lane + $n * $THREADS < $B_SLOTS * 4 {
#for q in 4
        scratch[$B_BASE + b$n.z + $q * 4 * $B_LINE] = run_vec4(share.b$n, $q);
#end
    }
#else
    scratch[$B_BASE + b$n.z] = share.b$n;
#end
#end
}

fn $main(group: u32, thread: u32) {
    let lane = thread % $THREADS;
    // Neighbouring workgroups share a tile of `b`, which is usually the weights.
    let first_row = group % $row_tiles * $A_SLOTS * 4;
    let first_column = group / $row_tiles % $column_tiles * $B_SLOTS * 4;
    let corner = vec2(first_row, first_column);
    let matrix = group / $row_tiles / $column_tiles;
    let starts = vec2($a_start(matrix % $batches * $height * $depth), $start_of_b(matrix % $batches));
    let begin = matrix / $batches * $span;
    let end = min(begin + $span, $depth);
    // Each 2 by 2 of threads shares two vec4s of either side, which halves the loads that workgroup memory serves.
    let row_slot = lane / (2 * $COLUMN_THREADS) % ($ROW_THREADS / 2) * 2 + lane / 2 % 2;
    let column_slot = lane / 4 % ($COLUMN_THREADS / 2) * 2 + lane % 2;

#for i in ROW_VEC4S
#for j in COLUMN_VEC4S
#for r in 4
    var sum$i${j}_$r = vec4f();
#end
#end
#end
    $stage($fetch(starts, corner, begin, lane), lane);
    workgroupBarrier();
    for (var depth = begin; depth < end; depth += $DEPTH) {
        let next = $fetch(starts, corner, select(depth, depth + $DEPTH, depth + $DEPTH < end), lane);
#for four in DEPTH_VEC4S
        {
#for j in COLUMN_VEC4S
            let b_at$j = $B_BASE + $four * 4 * $B_LINE + column_slot + $j * $COLUMN_THREADS;
            var b$j = mat4x4(scratch[b_at$j], scratch[b_at$j + $B_LINE], scratch[b_at$j + 2 * $B_LINE], scratch[b_at$j + 3 * $B_LINE]);
#if B_ALONG_DEPTH
            b$j = transpose(b$j);
#end
#end
#for i in ROW_VEC4S
            let a_at$i = $four * 4 * $A_LINE + row_slot + $i * $ROW_THREADS;
            var a$i = mat4x4(scratch[a_at$i], scratch[a_at$i + $A_LINE], scratch[a_at$i + 2 * $A_LINE], scratch[a_at$i + 3 * $A_LINE]);
#if A_TRANSPOSED == A_ALONG_DEPTH
            a$i = transpose(a$i);
#end
#for r in 4
#for j in COLUMN_VEC4S
            sum$i${j}_$r = add_rows(sum$i${j}_$r, a$i[$r], b$j);
#end
#end
#end
        }
#end
        workgroupBarrier();
        $stage(next, lane);
        workgroupBarrier();
    }

#for i in ROW_VEC4S
#for j in COLUMN_VEC4S
#for r in 4
    $finish(matrix, first_row + (row_slot + $i * $ROW_THREADS) * 4 + $r, first_column + (column_slot + $j * $COLUMN_THREADS) * 4, sum$i${j}_$r);
#end
#end
#end
}

fn $finish(matrix: u32, row: u32, column: u32, values: vec4f) {
    if row < $height && column < $width {
#if VEC4S
        $store4($result_index(matrix, row, column), values);
#else
        for (var n = 0u; n < min(4, $width - column); n++) {
            $store($result_index(matrix, row, column + n), values[n]);
        }
#end
    }
}
