//! The functions that compute a value at an index: fused elementwise chains, and the hooks that they fill.

use super::{Width, Writer, template, type_name};
use crate::DType;
use crate::compile::fuse::Home;
use crate::graph::{Form, Scalar};

/// The statements of one function. Every local is a `vec4`; for one element, compilers drop the unused lanes.
struct Body {
    function: usize,
    width: Width,
    text: String,
    /// The local that holds each value already computed or loaded at this index.
    locals: Vec<(usize, String)>,
}

impl Writer<'_> {
    /// A function from an index to the value there, computed from its inputs.
    pub(super) fn compute(&mut self, value: usize, width: Width) -> String {
        self.once(value, format!("compute {width:?}"), &mut |writer| {
            let this = &writer.fusion.program.values[value];
            let result = type_name(Scalar::of(this.dtype), width);
            let Form::Indexed(shader) = writer.fusion.op(value).form else {
                let mut body = Body { function: value, width, text: String::new(), locals: Vec::new() };
                let local = writer.local(value, &mut body);
                let lane = if width == Width::One { ".x" } else { "" };
                return writer.function("value", &format!("(i: u32) -> {result} {{\n{}return {local}{lane};\n}}", body.text));
            };

            let names = writer.once(value, "indexed template".into(), &mut |writer| {
                let (prefix, text) = writer.instantiate_op(value, shader.source);
                prefix + if text.contains("fn $value_quad") { "value_quad" } else { "value" }
            });
            let one = names.trim_end_matches("_quad");
            let quad = match width {
                Width::One => format!("vec4({one}(i))"),
                Width::Quad if one != names => format!("{names}(i)"),
                Width::Quad => {
                    let last = writer.param(this.len.saturating_sub(1).into());
                    format!("vec4({one}(i), {one}(min(i + 1, {last})), {one}(min(i + 2, {last})), {one}(min(i + 3, {last})))")
                }
            };
            let (rounded, lane) = (writer.rounded(value, quad), if width == Width::One { ".x" } else { "" });
            writer.function("value", &format!("(i: u32) -> {result} {{ return {rounded}{lane}; }}"))
        })
    }

    /// A narrow float that skips memory must still lose the bits that storing it would.
    fn rounded(&self, value: usize, quad: String) -> String {
        match self.fusion.program.values[value].dtype {
            DType::F16 if value != self.group.root => format!("round_to_f16({quad})"),
            DType::BF16 if value != self.group.root => format!("round_to_bf16({quad})"),
            _ => quad,
        }
    }

    fn local(&mut self, value: usize, body: &mut Body) -> String {
        let expression = match self.fusion.op(value).form {
            Form::Fill(param) => format!("vec4({})", self.param(param)),
            Form::Elementwise(expression) => {
                let ports = &self.fusion.op(value).ports;
                let inputs: Vec<_> = (0..ports.len()).map(|port| self.input_local(value, port, body)).collect();
                template::substitute(expression, &mut |name| match ports.iter().position(|port| port.name == name) {
                    Some(port) => Some(format!("{}({})", type_name(ports[port].scalar, Width::Quad), inputs[port])),
                    None if name == "index" => Some("(i + vec4u(0, 1, 2, 3))".into()),
                    None => self.op_symbol(value, name),
                })
            }
            _ => self.held(value),
        };
        let expression = self.rounded(value, expression);
        self.declare(&expression, body)
    }

    fn input_local(&mut self, consumer: usize, port: usize, body: &mut Body) -> String {
        let read = &self.fusion.program.values[consumer].reads[port];
        let mirrored = self.fusion.program.values[read.value].is_mirrored_by(read);
        if let Some((_, local)) = body.locals.iter().find(|(value, _)| mirrored && *value == read.value) {
            return local.clone();
        }
        let local = match self.fusion.homes[read.value] {
            Home::Literal | Home::Core => self.local(read.value, body),
            Home::Inlined { function } if function == body.function => self.local(read.value, body),
            _ => {
                // A shared local keeps the value's own type: its users may want different ones.
                let scalar =
                    if mirrored { Scalar::of(read.window.dtype) } else { self.fusion.op(consumer).ports[port].scalar };
                let load = self.load(read, scalar, body.width);
                self.declare(&format!("{}({load}(i))", type_name(scalar, Width::Quad)), body)
            }
        };
        body.locals.extend(mirrored.then(|| (read.value, local.clone())));
        local
    }

    fn declare(&mut self, expression: &str, body: &mut Body) -> String {
        let local = self.fresh_name("v");
        body.text.extend(["let ", &local, " = ", expression, ";\n"]);
        local
    }

    /// The private variable in which a core leaves its result for the elementwise ops that follow it.
    fn held(&mut self, core: usize) -> String {
        self.once(core, "held result".into(), &mut |writer| {
            let name = writer.fresh_name("held");
            let quad = type_name(Scalar::of(writer.fusion.program.values[core].dtype), Width::Quad);
            writer.text += &format!("var<private> {name}: {quad};\n");
            name
        })
    }

    /// The store hook of a kernel.
    pub(super) fn store(&mut self, kernel: usize, width: Width) -> String {
        let root = self.group.root;
        if kernel == root {
            return self.store_root(width);
        }
        let mut body = format!("{} = vec4(v);", self.held(kernel));
        if self.group.cores.last() == Some(&kernel) {
            body += &format!(" {}(i, {}(i));", self.store_root(width), self.compute(root, width));
        }
        let given = type_name(Scalar::of(self.fusion.program.values[kernel].dtype), width);
        self.function("finish", &format!("(i: u32, v: {given}) {{ {body} }}"))
    }
}
