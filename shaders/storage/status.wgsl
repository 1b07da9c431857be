// Each report: whether an index was out of range, and the first such index with its bound.

@group(0) @binding($BINDING) var<storage, read_write> status: array<array<atomic<i32>, 3>, $REPORTS>;

fn check_index(index: i32, count: u32, report: u32) -> bool {
    if u32(index) < count {
        return true;
    }
    if atomicExchange(&status[report][0], 1) == 0 {
        atomicStore(&status[report][1], index);
        atomicStore(&status[report][2], i32(count));
    }
    return false;
}
