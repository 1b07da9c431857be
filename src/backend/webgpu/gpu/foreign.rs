//! Work that a page brings: its own shaders, and copies from its own buffers.
//!
//! The GPU may refuse it, and that is the page's mistake. So it has error scopes and submissions to itself, and an entry
//! in the log, by which its error reaches only the tensors that depend on it.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, join};

use super::Gpu;
use crate::error::{Error, error};

/// Why the GPU refused some work, if it did.
pub type Objection = Shared<LocalBoxFuture<'static, Option<Error>>>;

impl Gpu {
    pub(super) fn in_quarantine<T>(&self, op: &'static str, work: impl FnOnce() -> T) -> (T, Objection) {
        let [outer, inner] =
            [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal].map(|it| self.device.push_error_scope(it));
        let result = work();
        let objection = join(inner.pop(), outer.pop()).map(move |(internal, invalid)| match invalid.or(internal)? {
            wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
                let place = line_in(&description).map(|line| format!("line {line}: ")).unwrap_or_default();
                Some(error!(InvalidArgument, "{op}: {place}{}", description.trim()))
            }
            wgpu::Error::OutOfMemory { .. } => None,
        });
        (result, objection.boxed_local().shared())
    }

    /// Lets the page fill some memory with commands of its own.
    #[cfg(target_arch = "wasm32")]
    pub fn entrust(&self, op: &'static str, memory: &super::Allocation, fill: impl FnOnce()) {
        let (epoch, ((), objection)) = (self.faults.epoch.borrow().clone(), self.in_quarantine(op, fill));
        let entries = epoch.log.borrow_mut().reserve_for(objection);
        super::faults::Doubt { epoch, entries, until_reported: false }.add_to(&mut memory.doubts.borrow_mut());
    }
}

/// Every shader compiler names a place as `:line:column`.
fn line_in(message: &str) -> Option<&str> {
    let (parts, is_digit) = (message.split(':').collect::<Vec<_>>(), |it: char| it.is_ascii_digit());
    let is_place =
        |pair: &&[&str]| !pair[0].is_empty() && pair[0].chars().all(is_digit) && pair[1].starts_with(is_digit);
    parts.windows(2).find(is_place).map(|pair| pair[0])
}
