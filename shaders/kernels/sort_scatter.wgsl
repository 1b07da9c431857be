// Moves each tile's pairs to their places by one byte of their keys, and keeps equal ones in order. Thread `n` keeps the
// books of digit `n`. The pairs are first put in order within the tile, so that the stores coalesce.
// The result is a plane of indices, and for a later pass a plane of keys.
#include radix

// While ranking, for each 32 threads and each digit, a bit for each thread that has it. Then the tile, in order.
var<workgroup> $words: array<atomic<u32>, 2048>;
// For each digit: its count in earlier rounds, then a byte for each 32 threads with its count in earlier threads.
var<workgroup> $books: array<array<u32, 256>, 3>;

// How many earlier keys of the tile have this digit. Each call takes the next 256 keys.
fn $rank(digit: u32, lane: u32, count: ptr<function, u32>) -> u32 {
    let word = lane / 32 * 256 + digit;
    let bit = 1u << (lane % 32);
    atomicOr(&$words[word], bit);
    workgroupBarrier();
    let among_32 = countOneBits(atomicLoad(&$words[word]) & (bit - 1));
    var bytes = vec2u();
    var seen = 0u;
#for n in 8
    bytes[$n / 4] |= seen << ($n % 4 * 8);
    seen += countOneBits(atomicLoad(&$words[$n * 256 + lane]));
#end
    $books[0][lane] = *count;
    $books[1][lane] = bytes.x;
    $books[2][lane] = bytes.y;
    *count += seen;
    workgroupBarrier();
    let rank = $books[0][digit] + (($books[1 + lane / 128][digit] >> (lane / 32 % 4 * 8)) & 255) + among_32;
    atomicStore(&$words[word], 0);
    workgroupBarrier();
    return rank;
}

// The sum of the counts of the threads before this one.
fn $start_in_tile(count: u32, lane: u32) -> u32 {
    $books[0][lane] = count;
    workgroupBarrier();
    var start = 0u;
    for (var other = lane / 16 * 16; other < lane; other++) {
        start += $books[0][other];
    }
    $books[1][lane] = start + count;
    workgroupBarrier();
    for (var other = 15u; other < lane; other += 16) {
        start += $books[1][other];
    }
    return start;
}

fn $main(group: u32, lane: u32) {
    let first_column = group % $tiles * 2048;
    let row_start = group / $tiles * $width;
    let end = u32($ends($count_index(group, lane)));
#for n in 8
    let key$n = $key(group, $n * 256 + lane);
#if INDEXED
    let index$n = u32($indices(row_start + min(first_column + $n * 256 + lane, $width - 1)));
#else
    let index$n = first_column + $n * 256 + lane;
#end
#end
    var count = 0u;
#for n in 8
    let rank$n = $rank($digit(key$n), lane, &count);
#end
    let start = $start_in_tile(count, lane);
    $books[0][lane] = start;
    // From a place in the ordered tile to one in the row.
    $books[2][lane] = end - count - start;
    workgroupBarrier();

#for n in 8
    let place$n = $books[0][$digit(key$n)] + rank$n;
    atomicStore(&$words[place$n], key$n);
#end
    workgroupBarrier();
#for n in 8
    let ordered$n = atomicLoad(&$words[$n * 256 + lane]);
#end
    workgroupBarrier();
#for n in 8
    atomicStore(&$words[place$n], index$n);
#end
    workgroupBarrier();
#for n in 8
    let column$n = $books[2][$digit(ordered$n)] + $n * 256 + lane;
    if column$n < $out_width {
        $store(group / $tiles * $out_width + column$n, i32(atomicLoad(&$words[$n * 256 + lane])));
        if $planes == 2 {
            $store($rows * $width + row_start + column$n, bitcast<i32>(ordered$n));
        }
    }
#end
}
