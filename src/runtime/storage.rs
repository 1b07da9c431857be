//! What a tensor and its views share.

use std::cell::RefCell;
use std::rc::Rc;

use super::node::Node;

pub struct Storage {
    /// The latest one.
    pub version: RefCell<Rc<Node>>,
    /// The trace that made it, with which it dies.
    pub trace: Option<u64>,
}

impl Storage {
    pub fn new(node: Rc<Node>, trace: Option<u64>) -> Rc<Self> {
        Rc::new(Self { version: RefCell::new(node), trace })
    }

    pub fn node(&self) -> Rc<Node> {
        self.version.borrow().clone()
    }
}
