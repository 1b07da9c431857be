//! Finds the chains of elementwise values that one launch computes, of which only the last is stored.

use crate::graph::{Primitive, Program, Value};

/// The most values in a chain, which bounds its registers and the depth to which it is walked.
const MAX_CHAIN_VALUES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It has launches of its own.
    Alone,
    /// It is computed wherever it is read, and never stored.
    Fused,
    /// Its launch also computes the fused values behind it.
    EndsChain,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// All are in the chain that ends at this value, and read element `i` for their own element `i`.
    Chain(usize),
    Other,
}

/// Whether a value's elements pass through the registers of a chain. Blocks are copied and filled as bytes instead.
fn is_computed_by_chain(value: &Value) -> bool {
    let is_plain = |nth: usize| !value.reads[nth].window.dtype.is_quantized();
    match value.op.as_ref().map(|op| &op.primitive) {
        Some(Primitive::Map(_)) => true,
        Some(Primitive::Fill(_)) => !value.ty.dtype.is_quantized(),
        Some(Primitive::Cast) => !value.ty.dtype.is_quantized() || is_plain(0),
        Some(Primitive::Write) => is_plain(0) || is_plain(1),
        _ => false,
    }
}

pub fn roles(program: &Program, fusion: bool) -> Vec<Role> {
    let count = program.values.len();
    let (mut roles, mut readers) = (vec![Role::Alone; count], vec![Readers::None; count]);
    if !fusion {
        return roles;
    }
    program.outputs.iter().for_each(|&output| readers[output] = Readers::Other);
    let (mut overwritten_at, mut chain_len) = (vec![count; count], vec![1; count]);
    let is = |value: &Value, test: fn(&Primitive) -> bool| value.op.as_ref().is_some_and(|op| test(&op.primitive));
    let is_fusable = |value: &Value| is(value, Primitive::is_elementwise) && !value.ty.dtype.is_quantized();

    for (index, value) in program.values.iter().enumerate().rev() {
        let is_write = is(value, Primitive::is_write);
        if is_write {
            overwritten_at[value.reads[0].value] = index;
        }
        // A fused value is computed later than it stands in the program, when its inputs must still be there.
        let can_wait = |end: usize| value.reads.iter().all(|read| overwritten_at[read.value] >= end);
        let (role, end) = match readers[index] {
            Readers::None if is_fusable(value) && value.reads.is_empty() => (Role::Fused, None),
            Readers::Chain(end) if is_fusable(value) && chain_len[end] < MAX_CHAIN_VALUES && can_wait(end) => {
                chain_len[end] += 1;
                (Role::Fused, Some(end))
            }
            _ if is_computed_by_chain(value) => (Role::EndsChain, Some(index)),
            _ => (Role::Alone, None),
        };
        roles[index] = role;
        for (nth, read) in value.reads.iter().enumerate() {
            let (source, end) = (&program.values[read.value], end.filter(|_| !is_write || nth > 0));
            readers[read.value] = match (end, readers[read.value]) {
                // A constant is the same in any view, and costs nothing to repeat.
                (Some(_), known) if is_fusable(source) && is(source, |it| matches!(it, Primitive::Fill(_))) => known,
                (Some(end), known)
                    if read.window.layout.is_whole(source.ty.len())
                        && [Readers::None, Readers::Chain(end)].contains(&known) =>
                {
                    Readers::Chain(end)
                }
                _ => Readers::Other,
            };
        }
    }
    roles
}
