//! A model as one list of steps, with jumps in place of nested graphs, so that a run can stop and go on anywhere.

use std::ops::Range;

use super::constant::Constant;
use super::ops::{Kind, Op};
use crate::formats::onnx::{Dimension, Setting, ValueInfo};

/// Values up to this long may be kept on the host: shapes, axes, paddings and the like.
pub const SMALL_LEN: usize = 64;

/// Numbers a value.
pub type Id = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: &'static Op,
    /// Of the op's domain.
    pub version: i64,
    pub attributes: Vec<(String, Setting)>,
    pub inputs: Vec<Option<Id>>,
}

pub enum Step {
    Apply {
        node: Node,
        name: String,
        outputs: Vec<Option<Id>>,
    },
    /// Gives the second of each pair the value of the first, all at once.
    Move(Vec<(Id, Id)>),
    /// Goes on at a step, unless the condition holds.
    Jump {
        unless: Option<Id>,
        to: usize,
    },
}

/// What is known of a value before any run.
#[derive(Default)]
pub struct Facts {
    pub constant: Option<Constant>,
    /// The steps before which it has been made and is still to be used.
    pub life: Range<usize>,
    /// A shape or a branch depends on its elements.
    pub is_wanted: bool,
    /// It is small, and needs no work of the device.
    is_light: bool,
    /// It is wanted by way of light values only, so that knowing it spares a read-back.
    pub is_asked: bool,
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub values: Vec<Facts>,
    pub inputs: Vec<(ValueInfo, Id)>,
    pub outputs: Vec<(ValueInfo, Id)>,
}

impl Node {
    pub fn input(&self, nth: usize) -> Option<Id> {
        *self.inputs.get(nth)?
    }

    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.attributes.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.setting(name).and_then(|it| it.ints.first()).copied().unwrap_or(default)
    }

    pub fn with(mut self, name: &str, value: i64) -> Self {
        self.attributes.push((name.to_owned(), Setting { ints: vec![value], ..Setting::default() }));
        self
    }

    /// The inputs whose elements the op reads on the host.
    pub fn settings(&self) -> impl Iterator<Item = Id> {
        self.op.settings.iter().filter_map(|&nth| self.input(nth))
    }
}

impl Step {
    fn reads(&self) -> Vec<Id> {
        match self {
            Self::Apply { node, .. } => node.inputs.iter().flatten().copied().collect(),
            Self::Move(pairs) => pairs.iter().map(|pair| pair.0).collect(),
            Self::Jump { unless, .. } => unless.iter().copied().collect(),
        }
    }

    pub fn writes(&self) -> Vec<Id> {
        match self {
            Self::Apply { outputs, .. } => outputs.iter().flatten().copied().collect(),
            Self::Move(pairs) => pairs.iter().map(|pair| pair.1).collect(),
            Self::Jump { .. } => Vec::new(),
        }
    }

    /// The values that must be on the host before it.
    pub fn settings(&self) -> Vec<Id> {
        match self {
            Self::Apply { node, .. } => node.settings().collect(),
            Self::Move(_) => Vec::new(),
            Self::Jump { .. } => self.reads(),
        }
    }

    pub fn is(&self, kind: Kind) -> bool {
        matches!(self, Self::Apply { node, .. } if node.op.kind == kind)
    }
}

impl Program {
    /// Drops what no output needs, and fills in the facts.
    pub fn analyse(&mut self) {
        self.find_lives();
        self.find_light_values();
        // A loop's end feeds its start, so what is wanted may take a further round to get there.
        while self.spread_wants() {}
    }

    fn find_lives(&mut self) {
        let Self { steps, values, outputs, .. } = self;
        outputs.iter().for_each(|(_, id)| values[*id].life.end = steps.len() + 1);
        for (at, step) in steps.iter_mut().enumerate().rev() {
            if let Step::Apply { outputs, .. } = step {
                outputs.iter_mut().for_each(|output| *output = output.filter(|&id| values[id].life.end > 0));
                if step.writes().is_empty() {
                    *step = Step::Move(Vec::new());
                }
            }
            step.reads().into_iter().for_each(|id| values[id].life.end = values[id].life.end.max(at + 1));
            step.writes().into_iter().for_each(|id| values[id].life.start = at + 1);
        }
        for (at, step) in steps.iter().enumerate() {
            let &Step::Jump { to, .. } = step else { continue };
            // What comes from before a loop is needed again in its next round.
            for id in steps.get(to..at).into_iter().flatten().flat_map(Step::reads) {
                let life = &mut values[id].life;
                if life.start <= to {
                    life.end = life.end.max(at + 1);
                }
            }
        }
        values.iter_mut().filter(|value| value.life.end == 0).for_each(|value| value.constant = None);
    }

    fn find_light_values(&mut self) {
        let Self { steps, values, inputs, .. } = self;
        for value in values.iter_mut() {
            value.is_light = value.constant.as_ref().is_some_and(|it| it.tensor.len() <= SMALL_LEN);
        }
        for (info, id) in inputs {
            let grow = |len: usize, size: &Dimension| match size {
                Dimension::Fixed(size) => len.saturating_mul(*size),
                Dimension::Free(_) => usize::MAX,
            };
            values[*id].is_light = info.shape.as_ref().is_some_and(|shape| shape.iter().fold(1, grow) <= SMALL_LEN);
        }
        for step in steps.iter() {
            let is_light = step.is(Kind::Measures) || step.reads().iter().all(|&id| values[id].is_light);
            step.writes().into_iter().for_each(|id| values[id].is_light = is_light);
        }
    }

    /// Tells whether anything changed.
    fn spread_wants(&mut self) -> bool {
        let Self { steps, values, .. } = self;
        let count = |values: &[Facts]| {
            values.iter().map(|it| usize::from(it.is_wanted) + usize::from(it.is_asked)).sum::<usize>()
        };
        let before = count(values);
        for step in steps.iter().rev().filter(|step| !step.is(Kind::Measures)) {
            let flows = match step {
                Step::Move(pairs) => pairs.iter().map(|&(from, to)| (vec![from], vec![to])).collect(),
                _ => vec![(step.reads(), step.writes())],
            };
            for (reads, writes) in flows {
                let is_wanted = writes.iter().any(|&id| values[id].is_wanted);
                let is_asked = writes.iter().any(|&id| values[id].is_asked);
                for id in reads {
                    values[id].is_wanted |= is_wanted;
                    values[id].is_asked |= is_asked && values[id].is_light;
                }
            }
            for id in step.settings() {
                (values[id].is_wanted, values[id].is_asked) = (true, values[id].is_light && !step.is(Kind::Reads));
            }
        }
        count(values) > before
    }
}
