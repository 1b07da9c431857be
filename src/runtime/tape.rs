//! Records the primitives that depend on some tensors, so that gradients can be taken through them.
//!
//! A tensor is tracked by its handle, not its storage: views inherit the mark, and other handles to the same values lack it.

use std::rc::Rc;

use super::{Runtime, Tensor};
use crate::error::Result;
use crate::graph::{Op, Primitive};

/// A primitive that had a tracked input.
pub struct Entry {
    pub op: Rc<Op>,
    pub inputs: Vec<Tensor>,
    /// The whole result, of which later inputs are views.
    pub output: Tensor,
}

#[derive(Default)]
pub struct Tape {
    /// The mark of the first entry's result. Lower marks are of recordings that have ended.
    first: u64,
    entries: Vec<Rc<Entry>>,
    /// How many recordings are under way, each inside the last.
    depth: usize,
}

/// What a function did. It starts with an entry for each of the tensors that were tracked.
pub struct Recording {
    first: u64,
    pub entries: Vec<Rc<Entry>>,
}

impl Recording {
    /// The entry of whose result a tensor is a view.
    pub fn source_of(&self, tensor: &Tensor) -> Option<usize> {
        Some(tensor.mark?.checked_sub(self.first)? as usize).filter(|&index| index < self.entries.len())
    }
}

impl Runtime {
    pub(crate) fn is_recording(&self) -> bool {
        self.0.tape.borrow().depth > 0
    }

    /// Calls `function` with tracked handles to the tensors. An enclosing recording sees all that it does.
    pub(crate) fn record(
        &self,
        tensors: &[Tensor],
        function: &mut dyn FnMut(&[Tensor]) -> Result<Tensor>,
    ) -> Result<(Tensor, Recording)> {
        tensors.iter().try_for_each(|tensor| self.check_owns("grad", tensor))?;
        let whole = tensors.iter().map(|it| if it.is_whole() { Ok(it.clone()) } else { it.copied("grad") });
        let whole = whole.collect::<Result<Vec<_>>>()?;
        let (start, op) =
            (self.0.tape.borrow().entries.len(), Rc::new(Op { name: "grad", primitive: Primitive::Cast }));
        let tracked: Vec<_> = whole.iter().map(|it| self.0.tape.borrow_mut().push(&op, &[it], it.clone())).collect();

        self.0.tape.borrow_mut().depth += 1;
        let result = function(&tracked).and_then(|result| self.check_owns("grad", &result).map(|()| result));
        let mut tape = self.0.tape.borrow_mut();
        let recording = Recording { first: tape.first + start as u64, entries: tape.entries[start..].to_vec() };
        tape.depth -= 1;
        if tape.depth == 0 {
            *tape = Tape { first: tape.first + tape.entries.len() as u64, ..Tape::default() };
        }
        Ok((result?, recording))
    }

    /// The result of a primitive, tracked if an input is.
    pub(super) fn tracked(&self, op: &Rc<Op>, inputs: &[&Tensor], output: Tensor) -> Tensor {
        let mut tape = self.0.tape.borrow_mut();
        let is_tracked = inputs.iter().any(|input| input.mark >= Some(tape.first));
        if is_tracked { tape.push(op, inputs, output) } else { output }
    }
}

impl Tape {
    fn push(&mut self, op: &Rc<Op>, inputs: &[&Tensor], output: Tensor) -> Tensor {
        let output = output.with_mark(Some(self.first + self.entries.len() as u64));
        let inputs = inputs.iter().copied().cloned().collect();
        self.entries.push(Rc::new(Entry { op: op.clone(), inputs, output: output.clone() }));
        output
    }
}

impl Tensor {
    /// The same view, through which no gradient passes.
    pub(crate) fn untracked(&self) -> Self {
        self.clone().with_mark(None)
    }
}
