// Flash attention for many queries. A thread keeps one row's query and running sum in registers, and all threads
// read the same staged keys and values. A head too large for that is cut into SLICES, which add up their scores.
#include attention_rules

const $ROWS = $THREADS / $SLICES;
const $KEY_LINE = $SLICES * $KEY_SLICE;
const $VALUE_LINE = $SLICES * $VALUE_SLICE;
const $VALUES = $TILE_KEYS * $KEY_LINE;
const $EXCHANGE = $VALUES + $TILE_KEYS * $VALUE_LINE;

fn $main(group: u32, lane: u32) {
    let work = $work(group, $ROWS);
    let row = work.first_row + lane % $ROWS;
    let slice = lane / $ROWS;
    let query = $query(work, row);
    // A loop, so that a fused load hook is inlined once.
    var loaded: array<vec4f, $KEY_SLICE>;
    for (var vector = 0u; vector < $KEY_SLICE; vector++) {
        loaded[vector] = $scaled_query(query, (slice * $KEY_SLICE + vector) * 4);
    }
#for c in KEY_SLICE
    let q$c = loaded[$c];
#end
#for c in VALUE_SLICE
    var sum$c = vec4f();
#end
    var peak = LOWEST;
    var total = 0.0;

    let range = $key_range(work, $ROWS, lane);
    let head = (work.batch * $KEY_HEADS + work.key_head) * $keys;
    let keys = $k_start(head * $KEY_SIZE);
    let values = $v_start(head * $width);
    for (var tile = u32(range.x); tile < u32(range.y); tile += $TILE_KEYS) {
        let last = u32(range.y) - 1;
        for (var item = lane; item < $VALUES; item += $THREADS) {
            let column = item % $KEY_LINE * 4;
            scratch[item] = $present($k4_at(keys + min(tile + item / $KEY_LINE, last) * $k_row_stride, column), column);
        }
        for (var item = lane; item < $TILE_KEYS * $VALUE_LINE; item += $THREADS) {
            let value = values + min(tile + item / $VALUE_LINE, last) * $v_row_stride;
            scratch[$VALUES + item] = $v4_at(value, item % $VALUE_LINE * 4);
        }
        workgroupBarrier();

        for (var key = 0u; key < $TILE_KEYS; key += 4) {
            var products = vec4f();
            for (var n = 0u; n < 4; n++) {
                var lanes = vec4f();
#for c in KEY_SLICE
                lanes = fma(q$c, scratch[(key + n) * $KEY_LINE + slice * $KEY_SLICE + $c], lanes);
#end
                products[n] = sum_lanes(lanes);
            }
#if SLICES > 1
            scratch[$EXCHANGE + lane] = products;
            workgroupBarrier();
            products = vec4f();
#for s in SLICES
            products += scratch[$EXCHANGE + $s * $ROWS + lane % $ROWS];
#end
            workgroupBarrier();
#end
            let scores = $scores(products, query, i32(tile + key) + vec4i(0, 1, 2, 3), range);
            let higher = max_lanes(scores);
            if higher > peak {
                let rescale = $weights(vec4(peak), vec4(higher)).x;
                peak = higher;
                total *= rescale;
#for c in VALUE_SLICE
                sum$c *= rescale;
#end
            }
            let weights = $weights(scores, vec4(peak));
            total += sum_lanes(weights);
            for (var n = 0u; n < 4; n++) {
#for c in VALUE_SLICE
                sum$c = fma(vec4(weights[n]), scratch[$VALUES + (key + n) * $VALUE_LINE + slice * $VALUE_SLICE + $c], sum$c);
#end
            }
        }
        workgroupBarrier();
    }

    var sums: array<vec4f, $VALUE_SLICE>;
#for c in VALUE_SLICE
    sums[$c] = sum$c;
#end
    for (var vector = 0u; vector < $VALUE_SLICE; vector++) {
        if row < $tokens * $GROUP && slice * $VALUE_SLICE + vector < $VALUE_VEC4S {
            $finish(work, query, (slice * $VALUE_SLICE + vector) * 4, sums[vector], peak, total);
        }
    }
}
