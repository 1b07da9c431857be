// Whether an index was out of range, and the first such index with its bound.

@group(0) @binding($BINDING) var<storage, read_write> status: array<atomic<i32>, 4>;

fn check_index(index: i32, count: u32) -> bool {
    if u32(index) < count {
        return true;
    }
    if atomicExchange(&status[0], 1) == 0 {
        atomicStore(&status[1], index);
        atomicStore(&status[2], i32(count));
    }
    return false;
}
