//! The kernels. Each is a struct of views and sizes, whose comments give the shape in which it reads each view.

mod attention;
mod depthwise;
mod fourier;
mod indexing;
mod map;
mod matmul;
mod matvec;
mod norm;
mod order;
mod orthogonalize;
mod panels;
mod random;
mod recurrence;
mod reduce;
mod resample;
mod rotate;
mod sample;
mod scatter;
mod shift;
mod solve;
mod windows;

use core::ops::Range;

pub use self::attention::Attention;
pub use self::depthwise::Depthwise;
pub use self::fourier::Fourier;
pub use self::indexing::{Gather, GetRows, SetRows};
pub use self::map::{Instruction, Map, Operation};
pub use self::matmul::MatMul;
pub use self::matvec::{MatVec, Round};
pub use self::norm::{Normalize, Softmax};
pub use self::order::{ArgMax, ArgSort};
pub use self::orthogonalize::Orthogonalize;
pub use self::panels::RightSide;
pub use self::random::Random;
pub use self::recurrence::Recurrence;
pub use self::reduce::{Fold, Reduce, Scan};
pub use self::resample::{Filter, Resample};
pub use self::rotate::Rotate;
pub use self::sample::Sample;
pub use self::scatter::Scatter;
pub use self::shift::{Edge, Shift};
pub use self::solve::Solve;
pub use self::windows::{OverlapAdd, Pool, Pooling, Unfold};
use crate::Region;
use crate::memory::{Memory, Workspace};

/// The elements that a kernel takes at a time: enough to hide the cost of finding them, and few enough that a dozen
/// tiles stay in a first-level cache. It is a whole number of blocks of any type.
const TILE: usize = 512;

/// An index that was not below its bound. One that does not fit is saturated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct BadIndex {
    pub index: i32,
    pub bound: usize,
}

/// What a kernel runs with.
struct Task<'a> {
    items: Range<usize>,
    memory: Memory<'a>,
    workspace: Workspace<'a>,
    bad_index: Option<BadIndex>,
}

impl Task<'_> {
    /// Keeps the first index that is out of range.
    fn check(&mut self, index: i64, bound: usize) -> Option<usize> {
        let valid = usize::try_from(index).ok().filter(|&index| index < bound);
        if valid.is_none() {
            let index = index.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
            self.bad_index.get_or_insert(BadIndex { index, bound });
        }
        valid
    }
}

trait Kernel {
    fn items(&self) -> usize;

    fn workspace_words(&self) -> usize {
        0
    }

    fn run(&self, task: &mut Task);
}

/// Keeps each kernel a function of its own: a browser optimises whole functions, and only those that are hot.
#[inline(never)]
fn run_apart(kernel: &impl Kernel, task: &mut Task) {
    kernel.run(task);
}

/// The `nth` piece of `size` that `len` is cut into.
fn piece(nth: usize, size: usize, len: usize) -> Range<usize> {
    nth * size..len.min(nth * size + size)
}

/// A range in pieces of `size`.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// For a kernel whose items are the tiles of lines of `width`: the line and the columns of each.
fn tiles(items: Range<usize>, width: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let per_line = width.div_ceil(TILE);
    items.map(move |item| (item / per_line, piece(item % per_line, TILE, width)))
}

macro_rules! launches {
    ($($kernel:ident),+) => {
        /// One kernel with its arguments. It holds no address, so it can be copied to another module's memory.
        #[derive(Clone, Copy, Debug)]
        #[repr(C, u32)]
        #[allow(clippy::large_enum_variant, reason = "a box would be an address")]
        pub enum Launch {
            $($kernel($kernel),)+
        }

        $(impl From<$kernel> for Launch {
            fn from(kernel: $kernel) -> Self {
                Self::$kernel(kernel)
            }
        })+

        impl Launch {
            /// The count of independent pieces of work.
            pub fn items(&self) -> usize {
                match self {
                    $(Self::$kernel(kernel) => kernel.items(),)+
                }
            }

            /// The workspace that each thread needs.
            pub fn workspace_words(&self) -> usize {
                match self {
                    $(Self::$kernel(kernel) => kernel.workspace_words(),)+
                }
            }

            /// Runs some of the items, and gives the first index of theirs that was out of range. Results do not
            /// depend on how the items are shared out.
            ///
            /// # Safety
            ///
            /// The region of each slot that the launch names must be live, initialised and aligned. Nothing else may
            /// use those regions meanwhile, but for other items of this launch. The view that it writes must name no
            /// element twice, and must not overlap one that it reads, unless it is a [`Map`] and the two are equal.
            #[cfg(any(not(target_arch = "wasm32"), feature = "module"))]
            pub unsafe fn run(&self, items: Range<usize>, slots: &[Region], workspace: &mut [u64]) -> Option<BadIndex> {
                // SAFETY: the caller has accepted the same terms.
                let memory = unsafe { Memory::new(slots) };
                let mut task = Task { items, memory, workspace: Workspace(workspace), bad_index: None };
                match self {
                    $(Self::$kernel(kernel) => run_apart(kernel, &mut task),)+
                }
                task.bad_index
            }
        }
    };
}

launches!(
    ArgMax,
    ArgSort,
    Attention,
    Depthwise,
    Fourier,
    Gather,
    GetRows,
    Map,
    MatMul,
    MatVec,
    Normalize,
    Orthogonalize,
    OverlapAdd,
    Pool,
    Random,
    Recurrence,
    Reduce,
    Resample,
    Rotate,
    Round,
    Sample,
    Scan,
    Scatter,
    SetRows,
    Shift,
    Softmax,
    Solve,
    Unfold
);
