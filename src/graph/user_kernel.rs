//! A kernel that a caller wrote, of which the graph knows only how it is launched.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UserKernel {
    /// WGSL that uses the inputs and `output` as arrays, and does not declare them.
    pub source: Rc<str>,
    pub inputs: Vec<String>,
    pub workgroups: [u32; 3],
}
