//! What a tensor and its views share.

use std::cell::RefCell;
use std::rc::Rc;

use super::node::Node;

pub enum Contents {
    /// The latest version.
    Whole(RefCell<Rc<Node>>),
    /// For a tensor larger than one binding: runs of whole rows, in order, each `Whole`.
    Segments(Vec<Segment>),
}

pub struct Segment {
    pub elements: std::ops::Range<usize>,
    pub storage: Rc<Storage>,
}

pub struct Storage {
    pub contents: Contents,
    /// The trace that made it, with which it dies.
    pub trace: Option<u64>,
}

impl Storage {
    pub fn whole(node: Rc<Node>, trace: Option<u64>) -> Rc<Self> {
        Rc::new(Self { contents: Contents::Whole(RefCell::new(node)), trace })
    }

    /// `None` for segments.
    pub fn version(&self) -> Option<&RefCell<Rc<Node>>> {
        match &self.contents {
            Contents::Whole(version) => Some(version),
            Contents::Segments(_) => None,
        }
    }

    pub fn node(&self) -> Option<Rc<Node>> {
        self.version().map(|version| version.borrow().clone())
    }

    /// The storages that hold its memory: itself, or its segments.
    pub fn parts(self: &Rc<Self>) -> Vec<Rc<Storage>> {
        match &self.contents {
            Contents::Whole(_) => vec![self.clone()],
            Contents::Segments(segments) => segments.iter().map(|segment| segment.storage.clone()).collect(),
        }
    }
}
