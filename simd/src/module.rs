//! The crate as a wasm module, which each thread instantiates over one memory. Its host is `js/cpu/`.

use core::slice::{from_raw_parts, from_raw_parts_mut};

use crate::{BadIndex, Launch, Region};

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

/// Runs items `start..end`. Gives whether an index was out of range, and then stores the first at `found`.
///
/// # Safety
///
/// As for [`Launch::run`], and each pointer must be to what its type and count say.
#[unsafe(no_mangle)]
unsafe extern "C" fn run(
    launch: &Launch,
    start: usize,
    end: usize,
    slots: *const Region,
    slot_count: usize,
    workspace: *mut u64,
    workspace_bytes: usize,
    found: *mut BadIndex,
) -> bool {
    // SAFETY: the caller has accepted the same terms.
    unsafe {
        let workspace = from_raw_parts_mut(workspace, workspace_bytes / size_of::<u64>());
        let bad_index = launch.run(start..end, from_raw_parts(slots, slot_count), workspace);
        bad_index.map(|bad_index| found.write(bad_index)).is_some()
    }
}
