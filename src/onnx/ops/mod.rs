//! ONNX's ops in terms of Weft's, one file a family. A row of a family's table is all that is known of an op.

mod arrange;
mod attention;
mod elementwise;
mod indexing;
mod microsoft;
mod norm;
mod products;
mod quantized;
mod recurrent;
mod reduce;
mod resize;
mod selection;
mod sequence;
mod shape;
mod signal;
mod sources;
mod transformer;
mod window;

use std::hash::{Hash, Hasher};

use super::call::Call;
use super::program::{Id, Node};
use super::value::Value;
use crate::Tensor;
use crate::error::Result;

const STANDARD: &[&[Op]] = &[
    elementwise::OPS,
    shape::OPS,
    arrange::OPS,
    indexing::OPS,
    sources::OPS,
    reduce::OPS,
    norm::OPS,
    products::OPS,
    window::OPS,
    resize::OPS,
    selection::OPS,
    signal::OPS,
    recurrent::OPS,
    attention::OPS,
    quantized::OPS,
    sequence::OPS,
];
const MICROSOFT: &[&[Op]] = &[microsoft::OPS, transformer::OPS, quantized::MICROSOFT, recurrent::MICROSOFT];
/// Those that only the import itself writes.
const INTERNAL: &[&[Op]] = &[norm::INTERNAL, attention::INTERNAL, sequence::INTERNAL];

pub struct Op {
    pub name: &'static str,
    /// Those of all its versions, separated by spaces. A node with any other is refused.
    pub attributes: &'static str,
    /// The inputs whose elements it reads on the host.
    pub settings: &'static [usize],
    pub kind: Kind,
    pub run: Runner,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// It looks at no element of its input.
    Measures,
    /// Its settings are data, which change from run to run.
    Reads,
    /// It gives random numbers.
    Draws,
}

#[derive(Clone, Copy)]
pub enum Runner {
    One(fn(&Call) -> Result<Tensor>),
    Many(fn(&Call) -> Result<Vec<Tensor>>),
    Value(fn(&Call) -> Result<Value>),
}

impl Op {
    const fn new(name: &'static str, attributes: &'static str, run: Runner) -> Self {
        Self { name, attributes, settings: &[], kind: Kind::Plain, run }
    }

    const fn knowing(self, settings: &'static [usize]) -> Self {
        Self { settings, ..self }
    }

    const fn that(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

const fn one(name: &'static str, attributes: &'static str, run: fn(&Call) -> Result<Tensor>) -> Op {
    Op::new(name, attributes, Runner::One(run))
}

const fn many(name: &'static str, attributes: &'static str, run: fn(&Call) -> Result<Vec<Tensor>>) -> Op {
    Op::new(name, attributes, Runner::Many(run))
}

impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.attributes) == (other.name, other.attributes)
    }
}

impl Eq for Op {}

impl Hash for Op {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

fn among(families: &[&'static [Op]], name: &str) -> Option<&'static Op> {
    families.iter().copied().flatten().find(|op| op.name == name)
}

pub fn find(domain: &str, name: &str) -> Option<&'static Op> {
    match domain {
        "" => among(STANDARD, name),
        "com.microsoft" => among(MICROSOFT, name),
        _ => None,
    }
}

/// A node of an internal op, or of the newest version of a standard one.
pub fn node(name: &str, inputs: Vec<Option<Id>>) -> Node {
    let op = among(INTERNAL, name).or(among(STANDARD, name)).expect("the import names only ops that exist");
    Node { op, version: i64::MAX, attributes: Vec::new(), inputs }
}
