//! `If`, `Loop` and `Scan` as jumps around ordinary nodes.

use super::{Importer, Named, Scope};
use crate::error::{Result, ensure, error};
use crate::formats::onnx::{Element, Graph};
use crate::graph::Number;
use crate::onnx::host::Array;
use crate::onnx::ops;
use crate::onnx::program::{Id, Step};

fn graph<'a>(attributes: &[Named<'a>], name: &str) -> Result<&'a Graph> {
    let found = attributes.iter().find(|it| it.0 == name).and_then(|it| it.1.graph.as_ref());
    found.ok_or_else(|| error!(BadFile, "the graph {name} of an If, Loop or Scan is missing"))
}

/// The nth value of an attribute, which is 0 by default.
fn nth_of(attributes: &[Named], name: &str, nth: usize) -> i64 {
    attributes.iter().find(|it| it.0 == name).and_then(|it| it.1.setting.ints.get(nth)).copied().unwrap_or(0)
}

fn all_given(inputs: &[Option<Id>]) -> Result<Vec<Id>> {
    inputs.iter().map(|id| id.ok_or_else(|| error!(BadFile, "an input of an If, Loop or Scan is missing"))).collect()
}

/// Gives a round's results from its number and from the values that are carried from round to round.
type Round<'r, 'a> = &'r mut dyn FnMut(&mut Importer<'a>, Id, &[Id]) -> Result<Vec<Id>>;

impl<'a> Importer<'a> {
    /// A node that the file does not have.
    fn helper(&mut self, op: &str, inputs: &[Id], attributes: &[(&str, i64)]) -> Id {
        let node = ops::node(op, inputs.iter().copied().map(Some).collect());
        let node = attributes.iter().fold(node, |node, &(name, value)| node.with(name, value));
        self.apply(node, "of a loop", 1)[0].unwrap_or_default()
    }

    /// A jump that [`land`](Self::land) gives its target.
    fn jump(&mut self, unless: Option<Id>) -> usize {
        self.program.steps.push(Step::Jump { unless, to: 0 });
        self.program.steps.len() - 1
    }

    /// The steps since the jump may not have run, so later ones cannot use their results.
    fn land(&mut self, jump: usize) {
        let end = self.program.steps.len();
        for (nth, step) in self.program.steps[jump..].iter_mut().enumerate() {
            match step {
                Step::Jump { to, .. } if nth == 0 => *to = end,
                Step::Apply { node, .. } => drop(self.made.remove(node)),
                _ => {}
            }
        }
    }

    fn assign(&mut self, sources: &[Id], targets: &[Id]) {
        self.program.steps.push(Step::Move(sources.iter().copied().zip(targets.iter().copied()).collect()));
    }

    fn subgraph(&mut self, graph: &'a Graph, arguments: &[Id], scope: &Scope<'_, 'a>) -> Result<Vec<Id>> {
        let (mut scope, given) = (scope.inner(), arguments.len());
        ensure!(graph.inputs.len() >= given, BadFile, "the body of a Loop or Scan must have {given} inputs");
        self.add_initializers(graph, &mut scope)?;
        scope.names.extend(graph.inputs.iter().map(|info| &*info.name).zip(arguments.iter().copied().map(Some)));
        self.add_nodes(graph, &mut scope)
    }

    pub(super) fn branch(
        &mut self,
        inputs: &[Option<Id>],
        attributes: &[Named<'a>],
        scope: &Scope<'_, 'a>,
    ) -> Result<Vec<Option<Id>>> {
        let (then, otherwise) = (graph(attributes, "then_branch")?, graph(attributes, "else_branch")?);
        let (&[condition @ Some(_)], true) = (inputs, then.outputs.len() == otherwise.outputs.len()) else {
            return Err(error!(BadFile, "an If must have one input, and branches with as many outputs"));
        };
        let results: Vec<_> = then.outputs.iter().map(|_| self.new_value()).collect();
        let past_then = self.jump(condition);
        let outputs = self.subgraph(then, &[], scope)?;
        self.assign(&outputs, &results);
        let past_otherwise = self.jump(None);
        self.land(past_then);
        let outputs = self.subgraph(otherwise, &[], scope)?;
        self.assign(&outputs, &results);
        self.land(past_otherwise);
        Ok(results.into_iter().map(Some).collect())
    }

    /// Repeats a round up to `count` times, while the first carried value holds. A round gives the next carried values,
    /// and then `gathered` more. Gives the last of the carried values but the first, and a sequence of each of the rest.
    fn rounds(&mut self, count: Option<Id>, start: &[Id], gathered: usize, round: Round<'_, 'a>) -> Result<Vec<Id>> {
        let (zero, empty) = (self.integer(0), self.helper("SequenceEmpty", &[], &[]));
        let start = [&[zero], start, &vec![empty; gathered]].concat();
        let state: Vec<_> = start.iter().map(|_| self.new_value()).collect();
        self.assign(&start, &state);
        let (top, number, (carried, lists)) =
            (self.program.steps.len(), state[0], state[1..].split_at(state.len() - 1 - gathered));
        let has_rounds = count.map(|count| self.helper("Less", &[number, count], &[]));
        let exits: Vec<_> = has_rounds.into_iter().chain([carried[0]]).map(|it| self.jump(Some(it))).collect();
        let mut next = round(self, number, carried)?;
        ensure!(next.len() == state.len() - 1, BadFile, "the body of a Loop or Scan has too few outputs");
        for (item, &list) in next[carried.len()..].iter_mut().zip(lists) {
            *item = self.helper("SequenceInsert", &[list, *item], &[]);
        }
        next.insert(0, self.helper("NextRound", &[number], &[]));
        self.assign(&next, &state);
        self.program.steps.push(Step::Jump { unless: None, to: top });
        exits.into_iter().for_each(|exit| self.land(exit));
        Ok(state[2..].to_vec())
    }

    fn truth(&mut self) -> Id {
        self.known(Array::new(Element::BOOL.dtype(), &[], &mut [Number::Integer(1)].into_iter()))
    }

    pub(super) fn repeat(
        &mut self,
        inputs: &[Option<Id>],
        attributes: &[Named<'a>],
        scope: &Scope<'_, 'a>,
    ) -> Result<Vec<Option<Id>>> {
        let (body, given) = (graph(attributes, "body")?, |nth: usize| inputs.get(nth).copied().flatten());
        let start =
            [vec![given(1).unwrap_or_else(|| self.truth())], all_given(inputs.get(2..).unwrap_or_default())?].concat();
        let gathered = body.outputs.len().saturating_sub(start.len());
        let mut round = |importer: &mut Self, number, carried: &[Id]| {
            importer.subgraph(body, &[&[number], carried].concat(), scope)
        };
        let mut results = self.rounds(given(0), &start, gathered, &mut round)?;
        for list in &mut results[start.len() - 1..] {
            *list = self.helper("ConcatFromSequence", &[*list], &[("new_axis", 1)]);
        }
        Ok(results.into_iter().map(Some).collect())
    }

    pub(super) fn scan(
        &mut self,
        inputs: &[Option<Id>],
        attributes: &[Named<'a>],
        scope: &Scope<'_, 'a>,
    ) -> Result<Vec<Option<Id>>> {
        let (body, inputs, scanned) =
            (graph(attributes, "body")?, all_given(inputs)?, nth_of(attributes, "num_scan_inputs", 0));
        ensure!((1..=inputs.len() as i64).contains(&scanned), BadFile, "a Scan has a num_scan_inputs of {scanned}");
        let (states, scanned) = inputs.split_at(inputs.len() - scanned as usize);
        // Each is turned so that the scan goes forwards along its first axis.
        let turned = |importer: &mut Self, op, side: &str, nth, value| {
            let [axis, reverse] =
                ["axes", "directions"].map(|key| nth_of(attributes, &format!("scan_{side}_{key}"), nth));
            importer.helper(op, &[value], &[("axis", axis), ("reverse", reverse)])
        };
        let scanned: Vec<_> =
            scanned.iter().enumerate().map(|(nth, &x)| turned(self, "ScanInput", "input", nth, x)).collect();
        let (shape, zero) = (self.helper("Shape", &[scanned[0]], &[]), self.integer(0));
        let (count, start) = (self.helper("Gather", &[shape, zero], &[]), [&[self.truth()], states].concat());
        let mut round = |importer: &mut Self, number, carried: &[Id]| {
            let items: Vec<_> = scanned.iter().map(|&x| importer.helper("Gather", &[x, number], &[])).collect();
            Ok([&carried[..1], &importer.subgraph(body, &[&carried[1..], &items].concat(), scope)?].concat())
        };
        let mut results =
            self.rounds(Some(count), &start, body.outputs.len().saturating_sub(states.len()), &mut round)?;
        for (nth, list) in results[states.len()..].iter_mut().enumerate() {
            let stacked = self.helper("ConcatFromSequence", &[*list], &[("new_axis", 1)]);
            *list = turned(self, "ScanOutput", "output", nth, stacked);
        }
        Ok(results.into_iter().map(Some).collect())
    }
}
