//! Writes the shader of one dispatch from the templates of the ops fused into it.
//!
//! Beside its constants and params, a template may use these names. Indices are row-major positions in the view
//! that the op was given, and a quad is four elements from an index that is a multiple of 4. A quad that runs past
//! the end holds arbitrary values there. Any other `$name` is private to the template.
//!
//! | Name | Meaning, for an input `x` |
//! |---|---|
//! | `$x(i)`, `$x_quad(i)` | Load, as `f32` or `i32` |
//! | `$x_start(i)`, `$x_row_stride` | A handle for the row that starts at `i`; what to add for the next row |
//! | `$x_at(start, column)`, `$x_quad_at(start, column)` | Load within a row, with no division |
//! | `$x_row(start)`, `$x_run(row, chunk, half)` | For whole rows of a block type: 16 weights as a `Run` |
//! | `$store(i, v)`, `$store_quad(i, v)` | Store. A new tensor has room for a last, partial quad |
//! | `$store_max(i, v)` | Atomic, for writes into `i32` of values from 0 |
//! | `$check_index(index, count)` | Whether `0 <= index < count`; reports it if not |
//! | `$T` | The output's WGSL scalar type |
//! | `$index` | In an elementwise expression, the four indices |
//! | `scratch`, `scratch_bits` | Workgroup memory, as `vec4f` or as `vec4u`. A kernel uses one of them |

mod expression;
mod helpers;
mod memory;
mod template;
mod views;

use std::collections::HashMap;
use std::rc::Rc;

use self::memory::Operand;
use self::template::Constants;
use super::Step;
use super::bundle::Bundle;
use super::fuse::{Fusion, Group};
use super::placement::Placement;
use crate::graph::{Capabilities, Param, Scalar};

/// Whether a hook moves one element or four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Width {
    One,
    Quad,
}

fn type_name(scalar: Scalar, width: Width) -> &'static str {
    match (scalar, width) {
        (Scalar::Float, Width::One) => "f32",
        (Scalar::Float, Width::Quad) => "vec4f",
        (Scalar::Int, Width::One) => "i32",
        (Scalar::Int, Width::Quad) => "vec4i",
    }
}

/// The layers of a model repeat a few shaders, so what is slow to write is kept for the length of a plan.
#[derive(Default)]
pub struct Texts {
    /// By the template's address and its constants.
    expanded: HashMap<(usize, Constants<'static>), Rc<str>>,
    /// Whole shaders, by their text before helpers are added.
    finished: HashMap<String, Rc<str>>,
}

impl Texts {
    fn expand(&mut self, source: &'static str, constants: Constants<'static>) -> Rc<str> {
        let entry = self.expanded.entry((source.as_ptr().addr(), constants));
        entry.or_insert_with_key(|(_, constants)| template::expand(source, &mut constants.clone()).into()).clone()
    }

    fn finish(&mut self, text: String) -> Rc<str> {
        let with_helpers = |text: &String| {
            let mut whole = text.clone();
            helpers::append_helpers(&mut whole);
            whole.into()
        };
        self.finished.entry(text).or_insert_with_key(with_helpers).clone()
    }
}

/// Hooks are written when a template first names them, so a shader holds only what it uses. Names come from a
/// counter, never from a value's place in the program, so that equal kernels get equal text.
struct Writer<'a> {
    fusion: &'a Fusion<'a>,
    group: &'a Group,
    texts: &'a mut Texts,
    text: String,
    uniform: Vec<u32>,
    operands: Vec<Operand>,
    written: HashMap<(usize, String), String>,
    name_count: usize,
}

pub fn write_step(
    fusion: &Fusion,
    bundle: &Bundle,
    placement: &Placement,
    capabilities: &Capabilities,
    texts: &mut Texts,
) -> Step {
    let mut writer = Writer {
        fusion,
        group: bundle.groups[0],
        texts,
        text: String::new(),
        uniform: Vec::new(),
        operands: Vec::new(),
        written: HashMap::new(),
        name_count: 0,
    };
    let (mut branches, mut ops) = (Vec::new(), Vec::new());
    let (mut total, mut scratch_quads, mut work) = (0, 1, 0);
    for &group in &bundle.groups {
        let grid = fusion.launch(group).1;
        let first = if total == 0 { "0u".into() } else { writer.param(total.into()) };
        total += grid.groups;
        let end = writer.param(total.into());
        let calls: Vec<_> =
            writer.entry_points(group).iter().map(|main| format!("{main}(group - {first}, lane);")).collect();
        branches.push(format!("if group < {end} {{ {} }}", calls.join(" workgroupBarrier(); ")));
        scratch_quads = grid.scratch_quads.max(scratch_quads);
        work += grid.work.max((grid.groups * 4) as u64 * grid.threads as u64);
        ops.extend(group.members.iter().rev().map(|&member| fusion.op(member).name));
    }
    let bindings = writer.bind(placement, bundle.groups.iter().any(|group| group.checks_indices));

    writer.uniform.resize(writer.uniform.len().next_multiple_of(4), 0);
    let (threads, uniform_quads) = (fusion.launch(bundle.groups[0]).1.threads, writer.uniform.len() / 4);
    let constants = vec![("THREADS", threads), ("SCRATCH_QUADS", scratch_quads), ("UNIFORM_QUADS", uniform_quads)];
    let entry = writer.texts.expand(crate::shader_file::shader_file!("entry"), constants);
    writer.text += &template::substitute(&entry, &mut |_| Some(branches.join("\nelse ")));

    let rows = total.div_ceil(capabilities.max_workgroups as usize);
    Step {
        label: label(&ops),
        ops,
        shader: writer.texts.finish(writer.text),
        uniform: writer.uniform,
        bindings,
        workgroups: [total.div_ceil(rows) as u32, rows as u32],
        work,
    }
}

fn label(ops: &[&str]) -> String {
    const SHOWN: usize = 6;
    let more = if ops.len() > SHOWN { "+..." } else { "" };
    ops[..ops.len().min(SHOWN)].join("+") + more
}

impl<'a> Writer<'a> {
    /// The functions that run a group, in the order to call them.
    fn entry_points(&mut self, group: &'a Group) -> Vec<String> {
        self.group = group;
        let (root, shader) = (group.root, self.fusion.launch(group).0);
        let prefixes = if !group.cores.is_empty() {
            group.cores.iter().map(|&core| self.instantiate_op(core, shader.source).0).collect()
        } else if self.fusion.op(root).launch().is_some() {
            vec![self.instantiate_op(root, shader.source).0]
        } else {
            let map = self.instantiate(shader.source, Vec::new(), &mut |writer, name| match name {
                "len" => Some(writer.param(writer.fusion.program.values[root].len.into())),
                "value_quad" => Some(writer.compute(root, Width::Quad)),
                _ => writer.op_symbol(root, name),
            });
            vec![map.0]
        };
        prefixes.into_iter().map(|prefix| prefix + "main").collect()
    }

    /// Adds a copy of a template. Gives the prefix of its private names, and its text before names were filled in.
    fn instantiate(
        &mut self,
        source: &'static str,
        constants: Constants<'static>,
        symbol: &mut dyn FnMut(&mut Self, &str) -> Option<String>,
    ) -> (String, Rc<str>) {
        let prefix = self.fresh_name("t") + "_";
        let expanded = self.texts.expand(source, constants);
        let text = template::substitute(&expanded, &mut |name| symbol(self, name).or(Some(format!("{prefix}{name}"))));
        self.text += &text;
        (prefix, expanded)
    }

    fn instantiate_op(&mut self, value: usize, source: &'static str) -> (String, Rc<str>) {
        let op = self.fusion.op(value);
        let mut constants = op.constants.clone();
        constants.extend(op.launch().map(|(_, grid)| ("THREADS", grid.threads)));
        self.instantiate(source, constants, &mut |writer, name| writer.op_symbol(value, name))
    }

    /// The meaning of a name in the template of `value`'s op, or `None` for a private one.
    fn op_symbol(&mut self, value: usize, name: &str) -> Option<String> {
        let key = (value, name.to_owned());
        if let Some(known) = self.written.get(&key) {
            return Some(known.clone());
        }
        let op = self.fusion.op(value);
        let symbol = match name {
            "T" => {
                let this = &self.fusion.program.values[value];
                type_name(Scalar::of(this.overwrites().map_or(this.dtype, |_| this.reads[0].window.dtype)), Width::One)
                    .into()
            }
            "store" => self.store(value, Width::One),
            "store_quad" => self.store(value, Width::Quad),
            "store_max" => self.store_max(value),
            "check_index" => "check_index".into(),
            _ => match op.param(name) {
                Some(param) => self.param(param),
                None => op.ports.iter().enumerate().find_map(|(index, port)| {
                    name.strip_prefix(port.name).and_then(|suffix| self.port_symbol(value, index, suffix))
                })?,
            },
        };
        self.written.insert(key, symbol.clone());
        Some(symbol)
    }

    /// Runs `write` the first time that a key is asked for.
    fn once(&mut self, value: usize, key: String, write: &mut dyn FnMut(&mut Self) -> String) -> String {
        let key = (value, key);
        self.written.get(&key).cloned().unwrap_or_else(|| {
            let name = write(self);
            self.written.insert(key, name.clone());
            name
        })
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}{}", self.name_count)
    }

    /// Adds `fn <stem><n><rest>` and gives its name.
    fn function(&mut self, stem: &str, rest: &str) -> String {
        let name = self.fresh_name(stem);
        self.text.extend(["fn ", &name, rest, "\n"]);
        name
    }

    fn param(&mut self, param: Param) -> String {
        let word = format!("params[{}][{}]", self.uniform.len() / 4, self.uniform.len() % 4);
        let (bits, expression) = match param {
            Param::Unsigned(value) => (value, word),
            Param::Signed(value) => (value as u32, format!("bitcast<i32>({word})")),
            Param::FloatBits(bits) => (bits, format!("bitcast<f32>({word})")),
        };
        self.uniform.push(bits);
        expression
    }
}
