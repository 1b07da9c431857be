//! Objects that JavaScript refers to by number, which costs far less than a wasm-bindgen class for each.

use std::cell::RefCell;

use crate::error::{Result, error};

/// Ids start at 1, so that 0 can stand for an argument that was left out.
pub struct Table<T> {
    slots: RefCell<Vec<Option<T>>>,
    vacant: RefCell<Vec<u32>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { slots: RefCell::default(), vacant: RefCell::default() }
    }
}

impl<T> Table<T> {
    pub fn insert(&self, item: T) -> u32 {
        let mut slots = self.slots.borrow_mut();
        let id = self.vacant.borrow_mut().pop().unwrap_or_else(|| {
            slots.push(None);
            slots.len() as u32
        });
        slots[id as usize - 1] = Some(item);
        id
    }

    /// `visit` must not use the table.
    pub fn with<R>(&self, id: u32, visit: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut slots = self.slots.borrow_mut();
        let item = slots.get_mut((id as usize).wrapping_sub(1)).and_then(Option::as_mut);
        item.map(visit).ok_or_else(|| error!(Disposed, "the object, or its runtime, was disposed"))
    }

    pub fn remove(&self, id: u32) {
        let item = self.slots.borrow_mut().get_mut((id as usize).wrapping_sub(1)).and_then(Option::take);
        if item.is_some() {
            self.vacant.borrow_mut().push(id);
        }
    }

    pub fn clear(&self) {
        self.vacant.take();
        self.slots.take();
    }
}
