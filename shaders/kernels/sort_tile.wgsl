// Sorts 2048 (key, index) pairs in workgroup memory with a bitonic network, eight to a thread. The tile holds
// segments of `$span` vec4s: whole short rows, or one piece of a long row. Only the first `$keep` vec4s of a
// segment are wanted, so longer runs drop their upper half in place of merging it.
// The result is a plane of indices, and for a later pass a plane of keys.

var<workgroup> $tile_keys: array<vec4u, 512>;
var<workgroup> $tile_indices: array<vec4u, 512>;

struct $Four {
    keys: vec4u,
    indices: vec4u,
}

struct $Eight {
    low: $Four,
    high: $Four,
}

// Orders each lane of `low` with the same lane of `high`. Indices break ties, which makes the sort stable.
fn $exchange(a: $Four, b: $Four) -> $Eight {
    let swap = (b.keys < a.keys) | ((b.keys == a.keys) & (b.indices < a.indices));
    return $Eight(
        $Four(select(a.keys, b.keys, swap), select(a.indices, b.indices, swap)),
        $Four(select(b.keys, a.keys, swap), select(b.indices, a.indices, swap)),
    );
}

// A perfect shuffle: it brings partners 2 apart into the same lanes, then those 1 apart, then restores the order.
fn $shuffle(e: $Eight) -> $Eight {
    return $Eight(
        $Four(vec4(e.low.keys.xy, e.high.keys.xy).xzyw, vec4(e.low.indices.xy, e.high.indices.xy).xzyw),
        $Four(vec4(e.low.keys.zw, e.high.keys.zw).xzyw, vec4(e.low.indices.zw, e.high.indices.zw).xzyw),
    );
}

fn $next_round(e: $Eight) -> $Eight {
    let shuffled = $shuffle(e);
    return $exchange(shuffled.low, shuffled.high);
}

// Sorts two vec4s, each of which rises and then falls.
fn $finish_fours(e: $Eight) -> $Eight {
    return $shuffle($next_round($next_round(e)));
}

fn $sort_fours(e: $Eight) -> $Eight {
    let p = $shuffle($next_round($shuffle(e)));
    let low = $Four(p.low.keys.xywz, p.low.indices.xywz);
    return $finish_fours($Eight(low, $Four(p.high.keys.xywz, p.high.indices.xywz)));
}

fn $mirrored(q: $Four, mirror: bool) -> $Four {
    return $Four(select(q.keys, q.keys.wzyx, mirror), select(q.indices, q.indices.wzyx, mirror));
}

fn $put(at: u32, q: $Four) {
    $tile_keys[at] = q.keys;
    $tile_indices[at] = q.indices;
}

// Padding sorts after every element.
fn $fetch(vector: u32) -> $Four {
    let segment = vector / $span;
    let row = segment / $pieces;
    let column = (segment % $pieces * $span + vector % $span) * 4;
    let padding = vec4u(0xffffffffu);
    if row >= $rows || column >= $width {
        return $Four(padding, padding);
    }
    let values = $x4_at($x_start(row * $width), column);
#if !INDEXED
#if !INTEGERS
    let keys = order_keys(values) ^ vec4($invert);
#else
    let keys = bitcast<vec4u>(values) ^ vec4($invert ^ $sign_bit);
#end
    let indices = column + vec4u(0, 1, 2, 3);
#else
    let keys = bitcast<vec4u>(values);
    let indices = bitcast<vec4u>($indices4_at($indices_start(row * $width), column));
#end
    let inside = lanes_before(column, $width);
    return $Four(select(padding, keys, inside), select(padding, indices, inside));
}

fn $main(group: u32, lane: u32) {
    let fetched = $sort_fours($Eight($fetch(group * 512 + lane), $fetch(group * 512 + 256 + lane)));
    $put(lane, fetched.low);
    $put(256 + lane, fetched.high);
    workgroupBarrier();

    for (var size = 2u; size <= $span; size *= 2) {
        let run = min(size / 2, $keep);
        for (var stride = run; stride > 0; stride /= 2) {
            // The first step meets the second run from its far end, so that all runs can rise.
            let first = stride == run;
            let offset = lane & (select(stride, size / 2, first) - 1);
            let low = 2 * lane - offset;
            if (low & (size - 1)) < $keep {
                let high = select(low + stride, low + size / 2 + run - 1 - 2 * offset, first);
                let partner = $mirrored($Four($tile_keys[high], $tile_indices[high]), first);
                var e = $exchange($Four($tile_keys[low], $tile_indices[low]), partner);
                e.high = $mirrored(e.high, first);
                if stride == 1 {
                    e = $finish_fours(e);
                }
                $put(low, e.low);
                $put(high, e.high);
            }
            workgroupBarrier();
        }
    }

    for (var at = lane; at < 2048; at += 256) {
        let segment = (group * 512 + at / 4) / $span;
        let row = segment / $pieces;
        let place = at & (4 * $span - 1);
        let column = segment % $pieces * 4 * $keep + place;
        if row < $rows && place < 4 * $keep && column < $out_width {
            $store(row * $out_width + column, bitcast<i32>($tile_indices[at / 4][at % 4]));
            if $planes == 2 {
                $store(($rows + row) * $out_width + column, bitcast<i32>($tile_keys[at / 4][at % 4]));
            }
        }
    }
}
