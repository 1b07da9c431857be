//! One version of a storage: a recipe until it is evaluated, then memory.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::DType;
use crate::gpu::Allocation;
use crate::graph::{Op, Window};

#[derive(Clone)]
pub struct View {
    pub node: Rc<Node>,
    pub window: Window,
}

pub enum State {
    Pending(Rc<Op>, Vec<View>),
    Stored(Rc<Allocation>),
    /// An input of a trace, given at each call.
    Placeholder,
}

pub struct Node {
    /// Its place in program order.
    pub serial: u64,
    pub dtype: DType,
    pub len: usize,
    pub state: RefCell<State>,
    /// Whether a write has made a later version.
    pub superseded: Cell<bool>,
    /// They must run before this version is overwritten.
    readers: RefCell<Vec<Weak<Node>>>,
}

impl Node {
    pub fn new(serial: u64, dtype: DType, len: usize, state: State) -> Rc<Self> {
        let node = Rc::new(Self {
            serial,
            dtype,
            len,
            state: RefCell::new(state),
            superseded: Cell::new(false),
            readers: RefCell::default(),
        });
        for input in node.inputs() {
            let mut readers = input.readers.borrow_mut();
            if readers.len() == readers.capacity() {
                readers.retain(|reader| reader.upgrade().is_some_and(|it| it.is_pending()));
                // Room to double, or a full list of live readers would be swept at every push.
                let live = readers.len();
                readers.reserve_exact(live + 1);
            }
            readers.push(Rc::downgrade(&node));
        }
        node
    }

    pub fn is_pending(&self) -> bool {
        matches!(*self.state.borrow(), State::Pending(..))
    }

    pub fn inputs(&self) -> Vec<Rc<Node>> {
        match &*self.state.borrow() {
            State::Pending(_, views) => views.iter().map(|view| view.node.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// The version that this node overwrites, if it is a pending write.
    pub fn overwrites(&self) -> Option<Rc<Node>> {
        match &*self.state.borrow() {
            State::Pending(op, views) if op.is_write() => Some(views[0].node.clone()),
            _ => None,
        }
    }

    pub fn pending_readers(&self) -> Vec<Rc<Node>> {
        self.readers.borrow().iter().filter_map(Weak::upgrade).filter(|reader| reader.is_pending()).collect()
    }

    pub fn allocation(&self) -> Option<Rc<Allocation>> {
        match &*self.state.borrow() {
            State::Stored(allocation) => Some(allocation.clone()),
            _ => None,
        }
    }

    fn take_inputs(&mut self) -> Vec<View> {
        match self.state.get_mut() {
            State::Pending(_, views) => std::mem::take(views),
            _ => Vec::new(),
        }
    }
}

/// A loop, since dropping a long chain by recursion would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = self.take_inputs();
        while let Some(view) = orphans.pop() {
            if let Some(mut node) = Rc::into_inner(view.node) {
                orphans.append(&mut node.take_inputs());
            }
        }
    }
}
