//! From a file's graphs and functions to one program. All that is not supported is named at once.

mod control;
mod patterns;
mod weights;

use std::collections::HashMap;

use super::constant::{Constant, Files, Packing};
use super::host::Array;
use super::ops::{self, Kind};
use super::program::{Facts, Id, Node, Program, SMALL_LEN, Step};
use crate::error::{Result, ensure, error};
use crate::formats::onnx::{self as file, Attribute, Data, Element, Graph, MAX_NESTING, Setting, Source, StoredTensor};
use crate::graph::MAX_RANK;

const OPSETS: std::ops::RangeInclusive<i64> = 7..=29;
/// With every call of a function written out.
const MAX_NODES: usize = 200_000;
/// The attributes that name an element type.
const TYPE_ATTRIBUTES: [&str; 4] = ["to", "dtype", "output_dtype", "output_datatype"];

pub fn import(source: &dyn Source) -> Result<Program> {
    let model = file::parse(source)?;
    let mut importer = Importer {
        source,
        model: &model,
        program: Program::default(),
        nodes: 0,
        makers: HashMap::new(),
        made: HashMap::new(),
        small_constants: HashMap::new(),
        packed: HashMap::new(),
        unsupported: Vec::new(),
    };
    importer.main_graph()?;
    let Importer { mut program, unsupported, .. } = importer;
    ensure!(unsupported.is_empty(), Unsupported, "the model needs what Weft does not have: {}", unsupported.join(", "));
    program.analyse();
    Ok(program)
}

struct Importer<'a> {
    source: &'a dyn Source,
    model: &'a file::Model,
    program: Program,
    nodes: usize,
    /// The step that makes each value.
    makers: HashMap<Id, usize>,
    /// The outputs of the nodes that have surely run by now. Exporters repeat many.
    made: HashMap<Node, Vec<Option<Id>>>,
    small_constants: HashMap<(Array, Element), Id>,
    /// The weights that have become blocks, by their node without its other inputs.
    packed: HashMap<Node, Id>,
    unsupported: Vec<String>,
}

/// The names that a graph or a function's body can see.
struct Scope<'s, 'a> {
    names: HashMap<&'a str, Option<Id>>,
    outer: Option<&'s Scope<'s, 'a>>,
    opsets: &'a file::Opsets,
    /// Those of the function's call, then its defaults.
    attributes: &'s [Named<'a>],
    depth: usize,
}

/// An attribute under the name that a node gives it.
type Named<'a> = (&'a str, &'a Attribute);

impl<'a> Scope<'_, 'a> {
    fn find(&self, name: &str) -> Result<Option<Id>> {
        match (self.names.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(&id), _) => Ok(id),
            (None, Some(outer)) => outer.find(name),
            (None, None) => Err(error!(BadFile, "the value \"{name}\" is used before any node makes it")),
        }
    }

    fn inner(&self) -> Scope<'_, 'a> {
        Scope { names: HashMap::new(), outer: Some(self), depth: self.depth + 1, ..*self }
    }

    /// A reference to an attribute that the call leaves out is dropped.
    fn attributes_of(&self, node: &'a file::Node) -> Vec<Named<'a>> {
        let resolve = |it: &'a Attribute| match it.reference.is_empty() {
            true => Some((&*it.name, it)),
            false => Some((&*it.name, self.attributes.iter().find(|given| given.0 == it.reference)?.1)),
        };
        node.attributes.iter().filter_map(resolve).collect()
    }
}

impl<'a> Importer<'a> {
    fn refuse(&mut self, what: String) {
        if !self.unsupported.contains(&what) {
            self.unsupported.push(what);
        }
    }

    fn check_element(&mut self, element: Element) {
        if !element.is_supported() {
            self.refuse(format!("the type {element}"));
        }
    }

    fn new_value(&mut self) -> Id {
        self.program.values.push(Facts::default());
        self.program.values.len() - 1
    }

    fn main_graph(&mut self) -> Result<()> {
        let file::Model { graph, opsets, .. } = self.model;
        let mut scope = Scope { names: HashMap::new(), outer: None, opsets, attributes: &[], depth: 0 };
        // Old files list their weights among the inputs too.
        self.add_initializers(graph, &mut scope)?;
        for info in &graph.inputs {
            if !scope.names.contains_key(&*info.name) {
                let id = self.new_value();
                scope.names.insert(&info.name, Some(id));
                self.program.inputs.push((info.clone(), id));
            }
        }
        self.program.outputs = graph.outputs.iter().cloned().zip(self.add_nodes(graph, &mut scope)?).collect();
        for info in graph.inputs.iter().chain(&graph.outputs) {
            match info.element {
                Some(element) => self.check_element(element),
                None => self.refuse(format!("a sequence, map or optional value as \"{}\"", info.name)),
            }
            if info.shape.as_ref().is_some_and(|shape| shape.len() > MAX_RANK) {
                self.refuse(format!("more than {MAX_RANK} axes in \"{}\"", info.name));
            }
        }
        Ok(())
    }

    fn add_initializers(&mut self, graph: &'a Graph, scope: &mut Scope<'_, 'a>) -> Result<()> {
        for tensor in &graph.initializers {
            scope.names.insert(&tensor.name, Some(self.constant(tensor)?));
        }
        Ok(())
    }

    /// Gives the graph's outputs.
    fn add_nodes(&mut self, graph: &'a Graph, scope: &mut Scope<'_, 'a>) -> Result<Vec<Id>> {
        graph.nodes.iter().try_for_each(|node| self.add_node(node, scope))?;
        let output =
            |info: &file::ValueInfo| scope.find(&info.name)?.ok_or_else(|| error!(BadFile, "an output has no name"));
        graph.outputs.iter().map(output).collect()
    }

    fn add_node(&mut self, node: &'a file::Node, scope: &mut Scope<'_, 'a>) -> Result<()> {
        self.nodes += 1;
        ensure!(self.nodes <= MAX_NODES, Unsupported, "the model has more than {MAX_NODES} nodes");
        ensure!(
            scope.depth <= MAX_NESTING,
            Unsupported,
            "graphs and functions are nested more than {MAX_NESTING} deep"
        );
        let inputs = node.inputs.iter().map(|name| scope.find(name)).collect::<Result<Vec<_>>>()?;
        let attributes = scope.attributes_of(node);
        let is_called = |it: &&file::Function| {
            (&it.signature.op, &it.signature.domain, &it.signature.overload) == (&node.op, &node.domain, &node.overload)
        };
        let version = scope.opsets.iter().find(|it| it.0 == node.domain).map_or(1, |it| it.1);
        if node.domain.is_empty() && !OPSETS.contains(&version) {
            self.refuse(format!("opset {version} (it has {} to {})", OPSETS.start(), OPSETS.end()));
        }
        let outputs = match (self.model.functions.iter().find(is_called), &*node.domain, &*node.op) {
            (Some(function), ..) => self.call(function, &inputs, attributes, scope.depth)?,
            (_, "", "Constant") => vec![Some(self.constant_node(&attributes)?)],
            (_, "", "Identity") => inputs,
            (_, "", "If") => self.branch(&inputs, &attributes, scope)?,
            (_, "", "Loop") => self.repeat(&inputs, &attributes, scope)?,
            (_, "", "Scan") if version > 8 => self.scan(&inputs, &attributes, scope)?,
            _ => self.add_op(node, version, inputs, &attributes)?,
        };
        ensure!(
            outputs.len() >= node.outputs.len(),
            BadFile,
            "the {} node \"{}\" has too many outputs",
            node.op,
            node.name
        );
        scope.names.extend(node.outputs.iter().map(String::as_str).zip(outputs));
        Ok(())
    }

    fn call(
        &mut self,
        function: &'a file::Function,
        inputs: &[Option<Id>],
        mut attributes: Vec<Named<'a>>,
        depth: usize,
    ) -> Result<Vec<Option<Id>>> {
        let file::Function { signature, nodes, opsets } = function;
        attributes.extend(signature.attributes.iter().map(|it| (&*it.name, it)));
        let names =
            signature.inputs.iter().map(String::as_str).zip(inputs.iter().copied().chain(std::iter::repeat(None)));
        let mut scope =
            Scope { names: names.collect(), outer: None, opsets, attributes: &attributes, depth: depth + 1 };
        nodes.iter().try_for_each(|node| self.add_node(node, &mut scope))?;
        signature.outputs.iter().map(|name| scope.find(name)).collect()
    }

    fn add_op(
        &mut self,
        node: &file::Node,
        version: i64,
        mut inputs: Vec<Option<Id>>,
        given: &[Named],
    ) -> Result<Vec<Option<Id>>> {
        let name = if node.domain.is_empty() { node.op.clone() } else { format!("{}.{}", node.domain, node.op) };
        let Some(op) = ops::find(&node.domain, &node.op) else {
            self.refuse(format!("the op {name}"));
            return Ok(node.outputs.iter().map(|_| Some(self.new_value())).collect());
        };
        let mut attributes = Vec::new();
        for &(key, Attribute { setting, tensor, .. }) in given {
            if !op.attributes.split(' ').any(|known| known == key) {
                self.refuse(format!("the attribute {key} of {name}"));
            }
            if let (true, Some(&code @ 1..)) = (TYPE_ATTRIBUTES.contains(&key), setting.ints.first()) {
                self.check_element(Element(code));
            }
            match tensor {
                Some(tensor) => inputs.push(Some(self.constant(tensor)?)),
                None => attributes.push((key.to_owned(), setting.clone())),
            }
        }
        let used = Node { op, version, attributes, inputs };
        Ok(self.apply(self.fused(&used).unwrap_or(used), &node.name, node.outputs.len()))
    }

    /// Adds a step, unless an equal one has run before.
    fn apply(&mut self, node: Node, name: &str, output_count: usize) -> Vec<Option<Id>> {
        let node = self.with_packed_weights(node);
        if let Some(outputs) = self.made.get(&node).filter(|it| it.len() == output_count && node.op.kind != Kind::Draws)
        {
            return outputs.clone();
        }
        let outputs: Vec<_> = (0..output_count).map(|_| Some(self.new_value())).collect();
        self.makers.extend(outputs.first().and_then(|&id| Some((id?, self.program.steps.len()))));
        self.made.insert(node.clone(), outputs.clone());
        self.program.steps.push(Step::Apply { node, name: name.to_owned(), outputs: outputs.clone() });
        outputs
    }

    fn constant_node(&mut self, attributes: &[Named]) -> Result<Id> {
        let &[(key, Attribute { setting: Setting { ints, floats, .. }, tensor, .. })] = attributes else {
            return Err(error!(BadFile, "a Constant node must have one attribute"));
        };
        let floats: Vec<_> = floats.iter().map(|it| it.0 as f32).collect();
        Ok(match (key, tensor) {
            (_, Some(tensor)) => self.constant(tensor)?,
            ("value_int", _) => self.integer(ints.first().copied().unwrap_or(0)),
            ("value_ints", _) => self.known(Array::of_integers(&[ints.len()], ints)),
            ("value_float", _) => self.known(Array::of_floats(&[], &[floats.first().copied().unwrap_or(0.0)])),
            ("value_floats", _) => self.known(Array::of_floats(&[floats.len()], &floats)),
            _ => {
                self.refuse(format!("the attribute {key} of Constant"));
                self.new_value()
            }
        })
    }

    fn integer(&mut self, value: i64) -> Id {
        self.known(Array::of_integers(&[], &[value]))
    }

    fn known(&mut self, array: Array) -> Id {
        let (element, bytes) = (Element::of(array.dtype), array.bytes.clone());
        let tensor =
            StoredTensor { name: String::new(), element, shape: array.shape.clone(), data: Data::Parsed(bytes) };
        self.small_constant(array, tensor)
    }

    fn small_constant(&mut self, array: Array, tensor: StoredTensor) -> Id {
        let key = (array, tensor.element);
        let id = self
            .small_constants
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.new_constant(Constant { tensor, packing: Packing::Plain }));
        self.small_constants.insert(key, id);
        id
    }

    fn new_constant(&mut self, constant: Constant) -> Id {
        let id = self.new_value();
        self.program.values[id].constant = Some(constant);
        id
    }

    fn constant(&mut self, tensor: &StoredTensor) -> Result<Id> {
        self.check_element(tensor.element);
        Ok(match self.elements_of(tensor) {
            Some(array) => self.small_constant(array?, tensor.clone()),
            None => self.new_constant(Constant { tensor: tensor.clone(), packing: Packing::Plain }),
        })
    }

    /// Those of a small tensor in the model's own file.
    fn elements_of(&self, tensor: &StoredTensor) -> Option<Result<Array>> {
        let is_external = matches!(&tensor.data, Data::File(path, _) if !path.is_empty());
        let is_at_hand = tensor.len() <= SMALL_LEN && tensor.element.is_supported() && !is_external;
        is_at_hand.then(|| Files { model: self.source, external: &[] }.array(tensor))
    }
}
