// One workgroup a row. Each filter raises a floor under the keys; then the Gumbel-max trick draws among the keys
// left, with noise hashed from the index, so the draw does not depend on the order in which threads run.
#include buckets
#include team_floats

// What a search for a floor adds up.
const $COUNT_TOPS = 0u;
const $COUNT_LOGITS = 1u;
const $WEIGH_LOGITS = 2u;
// Probabilities are summed as integers, of which this is 1.
const $CERTAIN = 0x1p31f;

struct $Row {
    index: u32,
    start: u32,
    // The vec4s in the buckets that can hold a winner.
    vectors: u32,
    floor: u32,
    peak: f32,
    temperature: f32,
    total: f32,
}

var<workgroup> $open_buckets: array<u32, $BUCKETS>;
var<workgroup> $open_count: atomic<u32>;
var<workgroup> $best_key: atomic<u32>;
var<workgroup> $winner: atomic<u32>;
// 256 bins, then the sums of each 16 of them.
var<workgroup> $bins: array<atomic<u32>, 272>;
var<workgroup> $found: vec2u;
var<workgroup> $shared_settings: vec4f;

fn $logits_of(keys: vec4u) -> vec4f {
    return bitcast<vec4f>(select(0 - keys, keys - 0x80000000u, keys >= vec4(0x80000000u)));
}

fn $weights(row: $Row, keys: vec4u) -> vec4f {
    return select(vec4f(), exp_below(($logits_of(keys) - row.peak) / row.temperature, vec4f()), keys >= vec4(row.floor));
}

fn $open_column(item: u32) -> u32 {
    return $bucket_column($open_buckets[item / $bucket_vec4s], item % $bucket_vec4s);
}

// The highest key at which the amounts from the top reach `goal`, found a byte at a time; else the row's floor.
fn $search(row: $Row, what: u32, goal: u32, lane: u32) -> u32 {
    var state = vec2(0u, goal);
    for (var shift = 24u; shift < 32; shift -= 8) {
        atomicStore(&$bins[lane], 0);
        atomicStore(&$bins[256 + lane % 16], 0);
        workgroupBarrier();
        for (var item = lane; item < select(row.vectors, $BUCKETS / 4, what == $COUNT_TOPS); item += $THREADS) {
            var keys = vec4u();
            if what == $COUNT_TOPS {
                keys = bitcast<vec4u>($tops4(row.index * $BUCKETS + item * 4));
            } else {
                keys = $keys_at(row.start, $open_column(item));
            }
            let amounts = select(vec4u(1), vec4u($weights(row, keys) / row.total * $CERTAIN), what == $WEIGH_LOGITS);
#for part in 4
            if keys[$part] >= row.floor && ((keys[$part] ^ state.x) >> shift) < 256 {
                atomicAdd(&$bins[(keys[$part] >> shift) & 255], amounts[$part]);
                atomicAdd(&$bins[256 + ((keys[$part] >> (shift + 4)) & 15)], amounts[$part]);
            }
#end
        }
        workgroupBarrier();
        var above = 0u;
        for (var other = 1u; other < 16; other++) {
            above += select(0, atomicLoad(&$bins[256 + other]), other > lane / 16);
            above += select(0, atomicLoad(&$bins[lane / 16 * 16 + other]), other > lane % 16);
        }
        if above < state.y && (lane == 0 || above + atomicLoad(&$bins[lane]) >= state.y) {
            $found = vec2(state.x | (lane << shift), state.y - above);
        }
        workgroupBarrier();
        state = $found;
    }
    return max(state.x, row.floor);
}

// Wellons' lowbias32.
fn $hash(seed: u32) -> u32 {
    var x = (seed ^ (seed >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

// An exponential variate. Near 0, where winners come from and `log` is coarse, a series takes over.
fn $waiting_time(bits: u32) -> f32 {
    let u = (f32(bits) + 0.5) * 0x1p-32f;
    return select(-log(max(1 - u, 0x1p-32f)), u * (1 + u * (0.5 + u * (1.0 / 3 + u * 0.25))), u < 0.03);
}

fn $main(index: u32, lane: u32) {
    if lane == 0 {
        $shared_settings = $settings4(index * 4);
    }
    let settings = workgroupUniformLoad(&$shared_settings);
    let greedy = !(settings.x > 0);
    let k = select(u32(clamp(settings.y, 0, 0x1p31f)), 1, greedy);
    var row = $Row(index, $logits_start(index * $width), 0, 1, 0, select(max(settings.x, 1e-20), 1, greedy), 1);

    if k > 0 && k <= $BUCKETS {
        row.floor = $search(row, $COUNT_TOPS, k, lane);
    }
    for (var bucket = lane; bucket < $BUCKETS; bucket += $THREADS) {
        let top = bitcast<u32>($tops(index * $BUCKETS + bucket));
        if top >= row.floor {
            $open_buckets[atomicAdd(&$open_count, 1)] = bucket;
            atomicMax(&$best_key, top);
        }
    }
    workgroupBarrier();
    row.vectors = atomicLoad(&$open_count) * $bucket_vec4s;
    row.peak = $logits_of(vec4(atomicLoad(&$best_key))).x;

    if k > 1 {
        row.floor = $search(row, $COUNT_LOGITS, k, lane);
    }
    if settings.z < 1 && !greedy {
        var weights = vec4f();
        for (var item = lane; item < row.vectors; item += $THREADS) {
            weights += $weights(row, $keys_at(row.start, $open_column(item)));
        }
        row.total = $reduce(sum_lanes(weights), lane, false);
        row.floor = $search(row, $WEIGH_LOGITS, max(1, u32(max(settings.z, 0) * $CERTAIN)), lane);
    }

    // The candidate with the highest weight over waiting time wins; ties go to the lowest index.
    let own = index * $has_own_step;
    let salt = $hash($hash($hash(bitcast<u32>($step(2 * own))) + bitcast<u32>($step(2 * own + 1))) + index - own);
    var best = 0.0;
    var best_index = 0u;
    for (var item = lane; item < row.vectors; item += $THREADS) {
        let column = $open_column(item);
        let weights = $weights(row, $keys_at(row.start, column));
#for part in 4
        if weights[$part] > 0 && weights[$part] >= min(settings.w, 1) {
            let speed = weights[$part] / select($waiting_time($hash($hash(column + $part) ^ salt)), 1, greedy);
            if speed > best || (speed == best && column + $part < best_index) {
                best = speed;
                best_index = column + $part;
            }
        }
#end
    }
    if $reduce(best, lane, true) == best {
        atomicMax(&$winner, ~best_index);
    }
    workgroupBarrier();
    if lane == 0 {
        $store(index, i32(~atomicLoad(&$winner)));
    }
}
