//! Loading is one exchange. The host hands over small files and headers ([`ModelFiles`]), a [`Loader`] answers with
//! the tensors to fetch, and the host streams their bytes. Only `folder` does I/O: it is the native host.

mod builder;
mod files;
#[cfg(not(target_arch = "wasm32"))]
mod folder;
mod loader;
mod names;
mod weight;

pub use builder::{Builder, Handling};
pub use files::{CONFIG_FILE, ModelFiles, SmallFile};
pub use loader::Loader;
pub use weight::Weight;
