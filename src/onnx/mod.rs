//! ONNX models as Weft's graph.
//!
//! `import` flattens a file's graphs and functions into one [`Program`](program::Program), and `load` uploads its
//! weights. `run` interprets it for the shapes of some inputs, which calls the `ops` on lazy tensors, and replays that
//! trace when the shapes come again.

mod call;
mod constant;
mod host;
mod import;
mod load;
mod ops;
mod program;
mod run;
mod value;

pub use self::constant::Files;
pub use self::host::Array;
pub use self::import::import;
pub use self::load::{Loader, Model};
pub use self::program::Program;
pub use self::run::{Feed, Progress, Run};
