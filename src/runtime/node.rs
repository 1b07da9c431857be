//! One version of a storage: lazy until it is evaluated, then memory.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::backend::Memory;
use crate::graph::{Op, Primitive, Type, Window};

#[derive(Clone)]
pub struct View {
    pub node: Rc<Node>,
    pub window: Window,
}

pub enum State {
    Lazy(Rc<Op>, Vec<View>),
    Stored(Memory),
    /// An input of a trace, given at each call.
    Placeholder,
}

pub struct Node {
    /// Its place in program order.
    pub serial: u64,
    pub ty: Rc<Type>,
    pub state: RefCell<State>,
    /// Whether a write has made a later version.
    pub superseded: Cell<bool>,
    /// Whether a run has needed it, and perhaps not kept it.
    pub was_computed: Cell<bool>,
    /// They must run before this version is overwritten.
    readers: RefCell<Vec<Weak<Node>>>,
}

impl Node {
    pub fn new(serial: u64, ty: Rc<Type>, state: State) -> Rc<Self> {
        let node = Rc::new(Self {
            serial,
            ty,
            state: RefCell::new(state),
            superseded: Cell::new(false),
            was_computed: Cell::new(false),
            readers: RefCell::default(),
        });
        for input in node.inputs() {
            let mut readers = input.readers.borrow_mut();
            if readers.len() == readers.capacity() {
                readers.retain(|reader| reader.upgrade().is_some_and(|it| it.is_lazy()));
                // Room to double, or a full list of live readers would be swept at every push.
                let live = readers.len();
                readers.reserve_exact(live + 1);
            }
            readers.push(Rc::downgrade(&node));
        }
        node
    }

    pub fn is_lazy(&self) -> bool {
        matches!(*self.state.borrow(), State::Lazy(..))
    }

    /// Whether it is lazy, with a primitive that passes the test.
    pub fn is(&self, test: fn(&Primitive) -> bool) -> bool {
        matches!(&*self.state.borrow(), State::Lazy(op, _) if test(&op.primitive))
    }

    pub fn inputs(&self) -> Vec<Rc<Node>> {
        match &*self.state.borrow() {
            State::Lazy(_, views) => views.iter().map(|view| view.node.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// The version that this node overwrites, if it is a lazy write.
    pub fn overwrites(&self) -> Option<Rc<Node>> {
        match &*self.state.borrow() {
            State::Lazy(op, views) if op.primitive.is_write() => Some(views[0].node.clone()),
            _ => None,
        }
    }

    pub fn lazy_readers(&self) -> Vec<Rc<Node>> {
        self.readers.borrow().iter().filter_map(Weak::upgrade).filter(|reader| reader.is_lazy()).collect()
    }

    pub fn memory(&self) -> Option<Memory> {
        match &*self.state.borrow() {
            State::Stored(memory) => Some(memory.clone()),
            _ => None,
        }
    }

    fn take_inputs(&mut self) -> Vec<View> {
        match self.state.get_mut() {
            State::Lazy(_, views) => std::mem::take(views),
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
