// Counts the keys of each tile by one of their bytes.
#include radix

var<workgroup> $counts: array<atomic<i32>, 256>;

fn $main(group: u32, lane: u32) {
#for n in 8
    let key$n = $key(group, $n * 256 + lane);
#end
#for n in 8
    atomicAdd(&$counts[$digit(key$n)], 1);
#end
    workgroupBarrier();
    $store($count_index(group, lane), atomicLoad(&$counts[lane]));
}
