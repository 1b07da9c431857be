//! Writes the shader of one dispatch from the templates of the kernels fused into it.
//!
//! Beside its constants, its params and what it declares, a template may use these names. Indices are row-major
//! positions in the view that the kernel was given. A name with a 4 moves the four elements from an index that is a
//! multiple of 4; those past the end hold arbitrary values.
//!
//! | Name | Meaning, for an input `x` |
//! |---|---|
//! | `$x(i)`, `$x4(i)` | Load, as the input's [`Scalar`] |
//! | `$x_start(i)`, `$x_row_stride` | A handle for the row that starts at `i`; what to add for the next row |
//! | `$x_at(start, column)`, `$x4_at(start, column)` | Load within a row, with no division |
//! | `$x_row(start)`, `$x_run(row, chunk, half)` | For whole rows of a block type: 16 weights as a `Run` |
//! | `$store(i, v)`, `$store4(i, v)` | Store. A new tensor has room for a last, partial four |
//! | `$store_max(i, v)` | Atomic, for writes into `i32` of values from 0 |
//! | `$add_word(i, bits)`, `$swap_word(i, bits)` | Atomic, for writes into a whole value. They give the old word |
//! | `$peek_word(i)`, `$replace_word(i, old, bits)` | An atomic load, and a weak compare-and-swap that says if it stored |
//! | `$check_index(index, count)` | Whether `0 <= index < count`; reports it if not |
//! | `$T`, `$T4` | The WGSL type of one element of the result, and of four |
//! | `FLOAT`, `LONG` | Constants: whether `$T` is `f32`, or the `vec2u` of an `i64` |
//! | `THREADS` | A constant: the size of the workgroup |
//! | `scratch`, `scratch_bits` | Workgroup memory, as `vec4f` or as `vec4u`. A kernel uses one of them |
//!
//! Chromium clamps each index of workgroup memory unless it can tell the range within the same function, as from a
//! remainder. So kernels take `lane % THREADS` where they use it.

mod arithmetic;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub mod coverage;
mod helpers;
mod memory;
mod template;
mod user;
mod values;
mod views;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use self::memory::Operand;
use self::template::{Constants, Expanded};
use super::bundle::Bundle;
use super::fuse::{Fusion, Group};
use super::placement::Placement;
use super::scalar::Width;
use super::{Form, Param, Scalar, Step};
use crate::backend::webgpu::shader_file::{Shader, shader};
use crate::backend::{Capabilities, Matrices};
use crate::error::{Error, Result};

/// What the dispatches of a plan have in common.
pub struct Setting<'a> {
    pub fusion: &'a Fusion<'a>,
    pub placement: &'a Placement,
    /// For each value that checks indices, its place in the status buffer.
    pub report_of: &'a [usize],
    pub capabilities: &'a Capabilities,
}

/// The layers of a model repeat a few shaders, so what is slow to write is kept for the length of a plan.
#[derive(Default)]
pub struct Texts {
    /// By the template's path and its constants.
    expanded: HashMap<(&'static str, Constants), Rc<Expanded>>,
    /// Whole shaders, by their text before helpers are added.
    finished: HashMap<String, Rc<str>>,
}

impl Texts {
    fn expand(&mut self, shader: &'static Shader, constants: Constants) -> Result<Rc<Expanded>> {
        Ok(match self.expanded.entry((shader.path, constants)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let expanded = Expanded::new(shader, new.key().1.clone())?;
                new.insert(Rc::new(expanded)).clone()
            }
        })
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
    report_of: &'a [usize],
    group: &'a Group,
    texts: &'a mut Texts,
    text: String,
    uniform: Vec<u32>,
    operands: Vec<Operand>,
    written: HashMap<(usize, String), String>,
    name_count: usize,
    /// The first slip in a template.
    failure: Option<Error>,
}

pub fn write_step(setting: &Setting, bundle: &Bundle, texts: &mut Texts) -> Result<Step> {
    let &Setting { fusion, placement, report_of, capabilities } = setting;
    if let Form::User(kernel) = &fusion.kernel(bundle.groups[0].root).form {
        return Ok(user::write_step(setting, bundle.groups[0].root, kernel));
    }
    let mut writer = Writer {
        fusion,
        report_of,
        group: bundle.groups[0],
        texts,
        text: String::new(),
        // The first word is for `Step::cut`.
        uniform: vec![0],
        operands: Vec::new(),
        written: HashMap::new(),
        name_count: 0,
        failure: None,
    };
    let matrices = capabilities.matrices.filter(|_| fusion.launch(bundle.groups[0]).1.uses_matrices);
    if let Some(Matrices { rows, columns, .. }) = matrices {
        writer.instantiate(
            shader!("matrices"),
            vec![("MATRIX_ROWS", rows), ("MATRIX_COLUMNS", columns)],
            &mut |_, _| None,
        );
    }
    let (mut branches, mut ops) = (Vec::new(), Vec::new());
    let (mut total, mut scratch_vec4s, mut work) = (0, 1, 0);
    for &group in &bundle.groups {
        let grid = fusion.launch(group).1;
        let first = if total == 0 { "0u".into() } else { writer.param(total.into()) };
        total += grid.groups;
        let end = writer.param(total.into());
        let calls: Vec<_> =
            writer.entry_points(group).iter().map(|main| format!("{main}(group - {first}, lane);")).collect();
        branches.push(format!("if group < {end} {{ {} }}", calls.join(" workgroupBarrier(); ")));
        scratch_vec4s = grid.scratch_vec4s.max(scratch_vec4s);
        work += grid.work.max((grid.groups * 4) as u64 * grid.threads as u64);
        ops.extend(group.members.iter().rev().map(|&member| fusion.kernel(member).name));
    }
    let bindings = writer.bind(placement, bundle.groups.iter().any(|group| group.checks_indices));

    writer.uniform.resize(writer.uniform.len().next_multiple_of(4), 0);
    let (threads, uniform_vec4s) = (fusion.launch(bundle.groups[0]).1.threads, writer.uniform.len() / 4);
    let mut constants = vec![("THREADS", threads), ("SCRATCH_VEC4S", scratch_vec4s), ("UNIFORM_VEC4S", uniform_vec4s)];
    constants.push(("SUBNORMALS", usize::from(capabilities.keeps_subnormal_halves)));
    constants.push(("MATRICES", usize::from(matrices.is_some())));
    let kernels = branches.join("\nelse ");
    writer.instantiate(shader!("entry"), constants, &mut |_, name| (name == "kernels").then(|| kernels.clone()));
    writer.failure.map_or(Ok(()), Err)?;

    let rows = total.div_ceil(capabilities.max_workgroups as usize);
    Ok(Step {
        label: label(&ops),
        ops,
        shader: writer.texts.finish(writer.text),
        uniform: writer.uniform,
        bindings,
        workgroups: [total.div_ceil(rows) as u32, rows as u32, 1],
        work,
        foreign: None,
    })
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
        let (root, (shader, grid)) = (group.root, self.fusion.launch(group));
        let prefixes = if !group.cores.is_empty() {
            group.cores.iter().map(|&core| self.instantiate_kernel(core, shader).0).collect()
        } else if self.fusion.kernel(root).launch().is_some() {
            vec![self.instantiate_kernel(root, shader).0]
        } else {
            let map = self.instantiate(shader, vec![("THREADS", grid.threads)], &mut |writer, name| match name {
                "len" => Some(writer.param(writer.fusion.graph.values[root].len.into())),
                "value4" => Some(writer.compute(root, Width::Four)),
                _ => writer.kernel_symbol(root, name),
            });
            vec![map.0]
        };
        prefixes.into_iter().map(|prefix| prefix + "main").collect()
    }

    /// Adds a copy of a template. Gives the prefix of its private names, and whether `value4` is among them.
    fn instantiate(
        &mut self,
        shader: &'static Shader,
        constants: Constants,
        symbol: &mut dyn FnMut(&mut Self, &str) -> Option<String>,
    ) -> (String, bool) {
        let prefix = self.fresh_name("t") + "_";
        let written = self.texts.expand(shader, constants).and_then(|expanded| {
            let text = expanded.fill(&prefix, &mut |name| symbol(self, name))?;
            self.text += &text;
            Ok(expanded.declares("value4"))
        });
        let has_four = written.unwrap_or_else(|failure| {
            self.failure.get_or_insert(failure);
            false
        });
        (prefix, has_four)
    }

    fn instantiate_kernel(&mut self, value: usize, shader: &'static Shader) -> (String, bool) {
        let (kernel, scalar) = (self.fusion.kernel(value), self.scalar_of(value));
        let mut constants = kernel.constants.clone();
        constants
            .extend([("FLOAT", usize::from(scalar == Scalar::Float)), ("LONG", usize::from(scalar == Scalar::Long))]);
        constants.extend(kernel.launch().map(|(_, grid)| ("THREADS", grid.threads)));
        self.instantiate(shader, constants, &mut |writer, name| writer.kernel_symbol(value, name))
    }

    /// The meaning of a name in the template of `value`'s kernel.
    fn kernel_symbol(&mut self, value: usize, name: &str) -> Option<String> {
        let key = (value, name.to_owned());
        if let Some(known) = self.written.get(&key) {
            return Some(known.clone());
        }
        let kernel = self.fusion.kernel(value);
        let symbol = match name {
            "T" => self.scalar_of(value).name(Width::One).into(),
            "T4" => self.scalar_of(value).name(Width::Four).into(),
            "store" => self.store(value, Width::One),
            "store4" => self.store(value, Width::Four),
            "store_max" => self.store_max(value),
            "add_word" | "swap_word" | "peek_word" | "replace_word" => {
                self.word_access(&self.fusion.graph.values[value].reads[0], name)?
            }
            "check_index" if kernel.checks_indices => {
                let report = self.param(self.report_of[value].into());
                let body = format!("return check_index(index, count, {report});");
                self.function("check", &format!("(index: i32, count: u32) -> bool {{ {body} }}"))
            }
            _ => match kernel.param(name) {
                Some(param) => self.param(param),
                None => kernel.ports.iter().enumerate().find_map(|(index, port)| {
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

    fn param(&mut self, Param { scalar, bits }: Param) -> String {
        let low = self.word(bits as u32);
        match scalar {
            Scalar::Unsigned => low,
            Scalar::Long => format!("vec2({low}, {})", self.word((bits >> 32) as u32)),
            _ => format!("bitcast<{}>({low})", scalar.name(Width::One)),
        }
    }

    fn word(&mut self, bits: u32) -> String {
        let place = self.uniform.len();
        self.uniform.push(bits);
        format!("params[{}][{}]", place / 4, place % 4)
    }
}
