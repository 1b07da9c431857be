// Folds values of `[outer, $count, $inner]` into a whole target of `[outer, $size, $inner]`, at their indices.
// With BINS, the target is so small that threads would queue for it, so each workgroup first folds into its own copy
// of one window of it, and passes over the values of the other windows.
#include folding

#if BINS > 0
var<workgroup> $bins: array<atomic<u32>, $BINS>;
#end

#if LONG
fn $deposit(at: u32, value: vec2u, in_bins: bool) {
    let carry = u32($add_word(2 * at, value.x) > ~value.x);
    $add_word(2 * at + 1, value.y + carry);
}
#elif ADDS_WORDS
fn $deposit(at: u32, value: $T, in_bins: bool) {
#if BINS > 0
    if in_bins {
        atomicAdd(&$bins[at], bitcast<u32>(value));
        return;
    }
#end
    $add_word(at, bitcast<u32>(value));
}
#else
fn $swap(at: u32, value: $T, in_bins: bool) -> $T {
#if BINS > 0
    if in_bins {
        return bitcast<$T>(atomicExchange(&$bins[at], bitcast<u32>(value)));
    }
#end
    return bitcast<$T>($swap_word(at, bitcast<u32>(value)));
}

// A thread takes the total and leaves the identity. If another has left something by the time that it puts the total
// back, it carries that on. Unlike with compare-and-swap, each round merges values, so a crowd thins out quickly.
fn $deposit(at: u32, value: $T, in_bins: bool) {
#if BINS == 0
    // With no crowd, a load and one atomic are enough.
    let total = $peek_word(at);
    if $replace_word(at, total, bitcast<u32>($fold(bitcast<$T>(total), value))) {
        return;
    }
#end
    var carried = value;
    while bitcast<u32>(carried) != bitcast<u32>($identity) {
        carried = $swap(at, $fold($swap(at, $identity, in_bins), carried), in_bins);
    }
}
#end

fn $place(item: u32, index: i32, value: $T, first: u32) {
    if item >= $items || !$check_index(index, $size) {
        return;
    }
#if IS_VECTOR
    let at = u32(index) - first;
#else
    let at = (item / ($count * $inner) * $size + u32(index)) * $inner + item % $inner - first;
#end
    if $BINS == 0 || at < $BINS {
        $deposit(at, value, $BINS > 0);
    }
}

fn $main(group: u32, lane: u32) {
    let first = group % $windows * $BINS;
#if BINS > 0
    let bins = min($len - first, $BINS);
    for (var bin = lane; bin < bins; bin += $THREADS) {
        atomicStore(&$bins[bin], bitcast<u32>($identity));
    }
    workgroupBarrier();
#end
    for (var item = group / $windows * $THREADS + lane; item < $items; item += $RUN * $stride) {
        // Loads cannot pass an atomic, so they all go first, and wait for memory together.
#for n in RUN
        let index$n = $indices(min(item + $n * $stride, $items - 1));
        let value$n = $source(min(item + $n * $stride, $items - 1));
#end
#for n in RUN
        $place(item + $n * $stride, index$n, value$n, first);
#end
    }
#if BINS > 0
    workgroupBarrier();
    for (var bin = lane; bin < bins; bin += $THREADS) {
        $deposit(first + bin, bitcast<$T>(atomicLoad(&$bins[bin])), false);
    }
#end
}
