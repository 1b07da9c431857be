// What the attention kernels share: which rows and keys a workgroup takes, the scores, and the result.
// The rows of a key head run over its query heads, then over tokens. A key that is not seen scores LOWEST.
#if SPLITS == 1
#include row_store
#end

struct $Work {
    batch: u32,
    key_head: u32,
    first_row: u32,
    split: u32,
}

struct $Query {
    token: u32,
    head: u32,
    // In the order of the queries: batch, head, token.
    row: u32,
}

// The first key to visit, the end of them, and the position of token 0.
var<workgroup> $shared_range: vec3i;

fn $work(group: u32, rows: u32) -> $Work {
#if CAUSAL
    // Late blocks see the most keys, so all of them start first.
    let matrix = group / $SPLITS % $matrices;
    let block = $blocks - 1 - group / $SPLITS / $matrices;
#else
    let matrix = group / $SPLITS / $blocks;
    let block = group / $SPLITS % $blocks;
#end
    return $Work(matrix / $KEY_HEADS, matrix % $KEY_HEADS, block * rows, group % $SPLITS);
}

fn $query(work: $Work, row: u32) -> $Query {
    let token = min(row / $GROUP, $tokens - 1);
    let head = work.key_head * $GROUP + row % $GROUP;
    return $Query(token, head, (work.batch * $HEADS + head) * $tokens + token);
}

fn $first_key(work: $Work) -> u32 {
#if SOURCES
    return (u32($sources(work.batch)) * $KEY_HEADS + work.key_head) * $keys;
#else
    return (work.batch * $KEY_HEADS + work.key_head) * $keys;
#end
}

fn $present(values: vec4f, column: u32) -> vec4f {
    return select(vec4f(), values, lanes_before(column, $KEY_SIZE));
}

fn $scaled_query(query: $Query, column: u32) -> vec4f {
    return $present($q4_at($q_start(query.row * $KEY_SIZE), column), column) * $scale;
}

// The keys of this split that any of `rows` rows can see. It is also a barrier.
fn $key_range(work: $Work, rows: u32, lane: u32) -> vec3i {
    if lane == 0 {
        var end = i32($keys);
#if LENGTH
        let filled = $length(work.batch);
        end = select(0, filled, $check_index(filled, $keys + 1));
#end
#if POSITION
        let origin = $position(work.batch);
#else
        let origin = end - i32($tokens);
#end
        let last = origin + i32($query(work, work.first_row + rows - 1).token);
#if CAUSAL
        end = min(end, last + 1);
#else
        end = min(end, last + $window);
#end
        let first = max(0, origin + i32(work.first_row / $GROUP) - $window + 1);
        let span = (max(0, end - first) + $SPLITS * 16 - 1) / ($SPLITS * 16) * 16;
        let start = first + i32(work.split) * span;
        $shared_range = vec3(start, max(start, min(end, start + span)), origin);
    }
    return workgroupUniformLoad(&$shared_range);
}

// The final scores of one query for four keys.
fn $scores(products: vec4f, query: $Query, keys: vec4i, range: vec3i) -> vec4f {
    var scores = products;
    let distances = range.z + i32(query.token) - keys;
    var seen = (keys < vec4(range.y)) & (abs(distances) < vec4($window));
#if CAUSAL
    seen &= distances >= vec4i();
#end
#if SOFTCAP
    scores = $softcap * bounded_tanh(scores / $softcap);
#end
#if ALIBI
    let ranked = 1u << firstLeadingBit(u32($HEADS));
    let rank = select(f32(query.head - ranked) + 0.5, f32(query.head + 1), query.head < ranked);
    scores -= exp2(-$max_bias * rank / f32(ranked)) * vec4f(abs(distances));
#end
#if MASKED
    let start = $mask_start(query.row * $keys);
    let at = min(vec4u(keys), vec4($keys - 1));
    let mask = vec4($mask_at(start, at.x), $mask_at(start, at.y), $mask_at(start, at.z), $mask_at(start, at.w));
#if KEEPING_MASK
    seen &= mask != vec4f();
#else
    seen &= !is_minus_infinity(mask);
    scores += mask;
    scores = select(scores, vec4(-0x1.fffffcp+127f), scores <= vec4(LOWEST));
#end
#end
    return select(vec4(LOWEST), scores, seen);
}

fn $weights(scores: vec4f, peaks: vec4f) -> vec4f {
    return select(exp_below(scores, peaks), vec4f(), bitcast<vec4u>(scores) == bitcast<vec4u>(vec4(LOWEST)));
}

// Stores a vec4 of a row's weighted sum, given the row's largest score and its total weight.
fn $finish(work: $Work, query: $Query, column: u32, sum: vec4f, keys_peak: f32, keys_total: f32) {
    var peak = keys_peak;
    var total = keys_total;
    var rescale = 1.0;
#if SINKS
    if work.split == 0 {
        let sink = max($sinks(query.head), LOWEST);
        peak = max(peak, sink);
        let weights = $weights(vec4(keys_peak, sink, 0, 0), vec4(peak));
        rescale = weights.x;
        total = total * rescale + weights.y;
    }
#end
    let row = (work.batch * $tokens + query.token) * $HEADS + query.head;
#if SPLITS > 1
    let part = (row * $SPLITS + work.split) * ($VALUE_VEC4S + 1) * 4;
    $store4(part + column, sum * rescale);
    if column == 0 {
        $store4(part + $VALUE_VEC4S * 4, vec4(peak, total, 0, 0));
    }
#else
    $store_in_row(row, column, sum * select(rescale / total, 0.0, bitcast<u32>(total) == 0));
#end
}
