//! Notes which lines of the templates a test's shaders were made from.

use std::cell::RefCell;
use std::collections::HashSet;

use super::template::Line;

thread_local! {
    static REACHED: RefCell<HashSet<(&'static str, usize)>> = RefCell::default();
}

pub(super) fn reach(line: &Line) {
    REACHED.with_borrow_mut(|reached| reached.insert((line.path, line.number)));
}

/// The path and number of each line that this thread has expanded.
pub fn reached() -> HashSet<(&'static str, usize)> {
    REACHED.take()
}
