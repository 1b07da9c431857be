//! The messages of an ONNX file, with the field numbers of `onnx.proto`. Weights stay in the file.

mod element;
mod wire;

use std::ops::Range;

pub use self::element::Element;
pub use self::wire::Source;
use self::wire::{Field, Reader};
use crate::error::{Result, ensure, error};
use crate::graph::{Real, check_shape};

/// Of graphs in graphs, and of calls of functions.
pub const MAX_NESTING: usize = 32;

#[derive(Default)]
pub struct Model {
    pub graph: Graph,
    pub opsets: Opsets,
    pub functions: Vec<Function>,
}

/// The version of each domain. The standard one is "".
pub type Opsets = Vec<(String, i64)>;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub initializers: Vec<StoredTensor>,
    pub inputs: Vec<ValueInfo>,
    pub outputs: Vec<ValueInfo>,
}

#[derive(Default)]
pub struct Function {
    /// Its name, its parameters and results, and the defaults of its attributes.
    pub signature: Node,
    pub nodes: Vec<Node>,
    pub opsets: Opsets,
}

#[derive(Default)]
pub struct Node {
    pub name: String,
    pub domain: String,
    pub op: String,
    pub overload: String,
    /// One that is left out has an empty name.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub attributes: Vec<Attribute>,
}

#[derive(Default)]
pub struct Attribute {
    pub name: String,
    pub setting: Setting,
    pub tensor: Option<StoredTensor>,
    pub graph: Option<Graph>,
    /// In a function, the caller's attribute that it stands for.
    pub reference: String,
}

/// An attribute's plain values. A single one is a list of one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    pub ints: Vec<i64>,
    pub floats: Vec<Real>,
    pub texts: Vec<String>,
}

#[derive(Clone, Default)]
pub struct ValueInfo {
    pub name: String,
    /// `None` for a sequence, a map or an optional value.
    pub element: Option<Element>,
    pub shape: Option<Vec<Dimension>>,
}

#[derive(Clone)]
pub enum Dimension {
    Fixed(usize),
    /// Its name may be empty.
    Free(String),
}

#[derive(Clone)]
pub struct StoredTensor {
    pub name: String,
    pub element: Element,
    pub shape: Vec<usize>,
    pub data: Data,
}

/// Where a tensor's bytes are: exactly as many as it needs, if its type is supported.
#[derive(Clone)]
pub enum Data {
    Parsed(Vec<u8>),
    /// In the model's file, where the path is empty, or else in one beside it.
    File(String, Range<u64>),
}

impl StoredTensor {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

pub fn parse(source: &dyn Source) -> Result<Model> {
    let (reader, mut model, mut has_graph) = (Reader::new(source), Model::default(), false);
    reader.message(Field::Bytes(0..source.len()), &mut |number, field| {
        match number {
            7 => (model.graph, has_graph) = (reader.graph(field, 0)?, true),
            8 => model.opsets.push(reader.opset(field)?),
            25 => model.functions.push(reader.function(field)?),
            _ => {}
        }
        Ok(())
    })?;
    ensure!(
        has_graph && !model.opsets.is_empty(),
        BadFile,
        "this is not a whole ONNX model: it lacks a graph or an opset"
    );
    Ok(model)
}

impl Reader<'_> {
    fn domain(&self, field: Field) -> Result<String> {
        Ok(Some(self.text(field)?).filter(|name| name != "ai.onnx").unwrap_or_default())
    }

    fn opset(&self, message: Field) -> Result<(String, i64)> {
        let (mut domain, mut version) = Default::default();
        self.message(message, &mut |number, field| {
            match number {
                1 => domain = self.domain(field)?,
                2 => version = field.integer()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok((domain, version))
    }

    fn graph(&self, message: Field, depth: usize) -> Result<Graph> {
        ensure!(depth <= MAX_NESTING, Unsupported, "graphs are nested more than {MAX_NESTING} deep");
        let mut graph = Graph::default();
        self.message(message, &mut |number, field| {
            match number {
                1 => graph.nodes.push(self.node(field, depth)?),
                5 => graph.initializers.push(self.tensor(field)?),
                11 => graph.inputs.push(self.value_info(field)?),
                12 => graph.outputs.push(self.value_info(field)?),
                15 => return Err(error!(Unsupported, "sparse initializers are not supported")),
                _ => {}
            }
            Ok(())
        })?;
        Ok(graph)
    }

    fn function(&self, message: Field) -> Result<Function> {
        let mut function = Function::default();
        self.message(message, &mut |number, field| {
            let signature = &mut function.signature;
            match number {
                1 => signature.op = self.text(field)?,
                4 => signature.inputs.push(self.text(field)?),
                5 => signature.outputs.push(self.text(field)?),
                7 => function.nodes.push(self.node(field, 0)?),
                9 => function.opsets.push(self.opset(field)?),
                10 => signature.domain = self.domain(field)?,
                11 => signature.attributes.push(self.attribute(field, 0)?),
                13 => signature.overload = self.text(field)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(function)
    }

    fn node(&self, message: Field, depth: usize) -> Result<Node> {
        let mut node = Node::default();
        self.message(message, &mut |number, field| {
            match number {
                1 => node.inputs.push(self.text(field)?),
                2 => node.outputs.push(self.text(field)?),
                3 => node.name = self.text(field)?,
                4 => node.op = self.text(field)?,
                5 => node.attributes.push(self.attribute(field, depth)?),
                7 => node.domain = self.domain(field)?,
                8 => node.overload = self.text(field)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(node)
    }

    fn attribute(&self, message: Field, depth: usize) -> Result<Attribute> {
        let mut attribute = Attribute::default();
        self.message(message, &mut |number, field| {
            let Setting { ints, floats, texts } = &mut attribute.setting;
            match number {
                1 => attribute.name = self.text(field)?,
                2 | 7 => {
                    let bytes = self.bytes(field)?;
                    floats.extend(bytes.chunks_exact(4).map(|it| Real::from(bytemuck::pod_read_unaligned::<f32>(it))));
                }
                3 | 8 => self.integers(field, ints)?,
                4 | 9 => texts.push(self.text(field)?),
                5 => attribute.tensor = Some(self.tensor(field)?),
                6 => attribute.graph = Some(self.graph(field, depth + 1)?),
                21 => attribute.reference = self.text(field)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(attribute)
    }

    /// Visits the fields of a message that have one number.
    fn only(&self, message: Field, wanted: u64, visit: &mut dyn FnMut(Field) -> Result<()>) -> Result<()> {
        self.message(message, &mut |number, field| if number == wanted { visit(field) } else { Ok(()) })
    }

    fn value_info(&self, message: Field) -> Result<ValueInfo> {
        let mut info = ValueInfo::default();
        self.message(message, &mut |number, field| match number {
            1 => self.text(field).map(|name| info.name = name),
            2 => self.only(field, 1, &mut |tensor_type| {
                self.message(tensor_type, &mut |number, field| match number {
                    1 => field.integer().map(|code| info.element = Some(Element(code))),
                    2 => self.shape(field).map(|shape| info.shape = Some(shape)),
                    _ => Ok(()),
                })
            }),
            _ => Ok(()),
        })?;
        Ok(info)
    }

    fn shape(&self, message: Field) -> Result<Vec<Dimension>> {
        let mut shape = Vec::new();
        self.only(message, 1, &mut |dimension| {
            let mut size = Dimension::Free(String::new());
            self.message(dimension, &mut |number, field| {
                match number {
                    // Some exporters write -1 for a free one.
                    1 => size = usize::try_from(field.integer()?).map_or(size.clone(), Dimension::Fixed),
                    2 => size = Dimension::Free(self.text(field)?),
                    _ => {}
                }
                Ok(())
            })?;
            shape.push(size);
            Ok(())
        })?;
        Ok(shape)
    }

    fn tensor(&self, message: Field) -> Result<StoredTensor> {
        let (mut name, mut element, mut is_external) = (String::new(), Element::default(), false);
        let (mut sizes, mut integers, mut runs, mut entries) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        self.message(message, &mut |number, field| {
            match number {
                1 => self.integers(field, &mut sizes)?,
                2 => element = Element(field.integer()?),
                4 | 9 | 10 => runs.push(field.range()?),
                5 | 7 | 11 => self.integers(field, &mut integers)?,
                8 => name = self.text(field)?,
                13 => self.message(field, &mut |_, text| self.text(text).map(|text| entries.push(text)))?,
                14 => is_external = field.integer()? == 1,
                _ => {}
            }
            Ok(())
        })?;
        let shape: Vec<_> = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect();
        ensure!(
            check_shape("", &shape).is_ok(),
            BadFile,
            "the tensor {name} has the shape {sizes:?}, which is negative or too large"
        );
        let needed = element.bytes(shape.iter().product());
        let data = match &runs[..] {
            _ if is_external => external(&entries, needed)
                .ok_or_else(|| error!(BadFile, "the tensor {name} has no valid place in an external file"))?,
            [run] if integers.is_empty() => Data::File(String::new(), run.clone()),
            _ => {
                let mut bytes = Vec::new();
                for run in runs {
                    bytes.extend(self.bytes(Field::Bytes(run))?);
                }
                integers.iter().for_each(|it| bytes.extend(&it.to_le_bytes()[..element.bytes(1) as usize]));
                Data::Parsed(bytes)
            }
        };
        let given = match &data {
            Data::Parsed(bytes) => bytes.len() as u64,
            Data::File(_, range) => range.end - range.start,
        };
        ensure!(
            given == needed || !element.is_supported(),
            BadFile,
            "the tensor {name} has {given} bytes, but needs {needed}"
        );
        Ok(StoredTensor { name, element, shape, data })
    }
}

/// `entries` holds each key followed by its value.
fn external(entries: &[String], needed: u64) -> Option<Data> {
    let value = |key: &str| entries.chunks_exact(2).find(|entry| entry[0] == key).map(|entry| &entry[1]);
    let number = |key, default| value(key).map_or(Some(default), |text| text.parse::<u64>().ok());
    let (path, start) = (value("location").filter(|path| !path.is_empty())?, number("offset", 0)?);
    // A length of 0 means that none is given.
    let length = Some(number("length", 0)?).filter(|&length| length > 0).unwrap_or(needed);
    Some(Data::File(path.clone(), start..start.checked_add(length)?))
}
