//! The functions that compute a value at an index: fused elementwise chains, and the hooks that they fill.

use super::arithmetic::{Operands, narrowed};
use super::{Width, Writer};
use crate::backend::webgpu::compile::fuse::Home;
use crate::backend::webgpu::compile::{Form, Param, Scalar};
use crate::backend::webgpu::shader_file::Shader;

/// The statements of one function. Every local holds four elements; for one, compilers drop the unused lanes.
struct Body {
    function: usize,
    width: Width,
    text: String,
    /// The local that holds each value already computed or loaded at this index.
    locals: Vec<(usize, String)>,
}

impl Writer<'_> {
    pub(super) fn scalar_of(&self, value: usize) -> Scalar {
        Scalar::of(self.fusion.graph.values[value].dtype)
    }

    /// A function from an index to the value there, computed from its inputs.
    pub(super) fn compute(&mut self, value: usize, width: Width) -> String {
        self.once(value, format!("compute {width:?}"), &mut |writer| {
            let mut body = Body { function: value, width, text: String::new(), locals: Vec::new() };
            let (four, scalar) = (writer.local(value, &mut body), writer.scalar_of(value));
            let result = if width == Width::One { scalar.lane(&four, "0") } else { four };
            writer
                .function("value", &format!("(i: u32) -> {} {{\n{}return {result};\n}}", scalar.name(width), body.text))
        })
    }

    /// Four elements from an indexed kernel, which may be able to compute only one at a time.
    fn indexed(&mut self, value: usize, shader: &'static Shader, width: Width) -> String {
        let widest = self.once(value, "indexed template".into(), &mut |writer| {
            let (prefix, has_four) = writer.instantiate_kernel(value, shader);
            prefix + if has_four { "value4" } else { "value" }
        });
        let (one, scalar) = (widest.trim_end_matches('4'), self.scalar_of(value));
        match width {
            Width::One => scalar.splat(&format!("{one}(i)")),
            Width::Four if one != widest => format!("{widest}(i)"),
            Width::Four => {
                let last = self.param(self.fusion.graph.values[value].len.saturating_sub(1).into());
                let [b, c, d] = [1, 2, 3].map(|lane| format!("{one}(min(i + {lane}, {last}))"));
                scalar.gather(&format!("{one}(i), {b}, {c}, {d}"))
            }
        }
    }

    fn local(&mut self, value: usize, body: &mut Body) -> String {
        let (this, scalar) = (&self.fusion.graph.values[value], self.scalar_of(value));
        let four = match &self.fusion.kernel(value).form {
            Form::Fill(number) => scalar.splat(&self.param(Param::of(*number, scalar))),
            Form::Elementwise(expr, shape) => {
                let inputs: Vec<_> = (0..this.reads.len()).map(|port| self.input_local(value, port, body)).collect();
                self.expression(expr, &Operands { inputs: &inputs, shape }, scalar)
            }
            Form::Indexed(shader) => self.indexed(value, shader, body.width),
            Form::Launch(..) | Form::Write(..) | Form::User(_) => self.held(value),
        };
        // A narrow value that skips memory must still lose the bits that storing it would.
        let four = if value == self.group.root { four } else { narrowed(this.dtype, four) };
        self.declare(&four, body)
    }

    fn input_local(&mut self, consumer: usize, port: usize, body: &mut Body) -> (String, Scalar) {
        let read = &self.fusion.graph.values[consumer].reads[port];
        let (mirrored, scalar) =
            (self.fusion.graph.values[read.value].is_mirrored_by(read), Scalar::of(read.window.dtype));
        if let Some((_, local)) = body.locals.iter().find(|(value, _)| mirrored && *value == read.value) {
            return (local.clone(), scalar);
        }
        let local = match self.fusion.homes[read.value] {
            Home::Literal | Home::Core => self.local(read.value, body),
            Home::Inlined { function } if function == body.function => self.local(read.value, body),
            _ => {
                let loaded = self.load(read, scalar, body.width) + "(i)";
                self.declare(&if body.width == Width::One { scalar.splat(&loaded) } else { loaded }, body)
            }
        };
        body.locals.extend(mirrored.then(|| (read.value, local.clone())));
        (local, scalar)
    }

    fn declare(&mut self, expression: &str, body: &mut Body) -> String {
        let local = self.fresh_name("v");
        body.text.extend(["let ", &local, " = ", expression, ";\n"]);
        local
    }

    /// The private variable in which a core leaves its result for the elementwise kernels that follow it.
    fn held(&mut self, core: usize) -> String {
        self.once(core, "held result".into(), &mut |writer| {
            let name = writer.fresh_name("held");
            writer.text += &format!("var<private> {name}: {};\n", writer.scalar_of(core).name(Width::Four));
            name
        })
    }

    /// The store hook of a kernel.
    pub(super) fn store(&mut self, kernel: usize, width: Width) -> String {
        let (root, scalar) = (self.group.root, self.scalar_of(kernel));
        if kernel == root {
            return self.store_root(width);
        }
        let four = if width == Width::One { scalar.splat("v") } else { "v".into() };
        let mut body = format!("{} = {four};", self.held(kernel));
        if self.group.cores.last() == Some(&kernel) {
            body += &format!(" {}(i, {}(i));", self.store_root(width), self.compute(root, width));
        }
        self.function("finish", &format!("(i: u32, v: {}) {{ {body} }}", scalar.name(width)))
    }
}
