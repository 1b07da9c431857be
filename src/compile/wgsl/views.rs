//! Loads and stores through a view: from the index that an op uses to the element in storage.

use super::{Width, Writer, type_name};
use crate::compile::fuse::Home;
use crate::graph::{Layout, Read, Scalar, Window};

impl Writer<'_> {
    /// The hook of an input whose name ends in `suffix`.
    pub(super) fn port_symbol(&mut self, value: usize, port: usize, suffix: &str) -> Option<String> {
        let (read, scalar) = (&self.fusion.program.values[value].reads[port], self.fusion.op(value).ports[port].scalar);
        let layout = &read.window.layout;
        Some(match suffix {
            "" => self.load(read, scalar, Width::One),
            "_quad" => self.load(read, scalar, Width::Quad),
            "_start" => self.locator(layout),
            "_row_stride" => self.param(layout.stride_from_end(1).into()),
            "_at" => self.load_in_row(read, scalar, Width::One),
            "_quad_at" => self.load_in_row(read, scalar, Width::Quad),
            "_row" => self.block_rows(read) + "row",
            "_run" => self.block_rows(read) + "run",
            _ => return None,
        })
    }

    /// A function from a row-major index to a storage index. Only the count of axes shapes its text.
    fn locator(&mut self, layout: &Layout) -> String {
        let runs = layout.collapsed();
        let mut body = format!("var rest = i; var at = {};", self.param(layout.offset.into()));
        for (axis, &(size, stride)) in runs.iter().enumerate() {
            let scale =
                if axis == 0 && stride == 1 { String::new() } else { format!(" * {}", self.param(stride.into())) };
            if axis + 1 == runs.len() {
                body += &format!(" at += rest{scale};");
            } else {
                let size = self.param(size.into());
                body +=
                    &format!(" {{ let outer = rest / {size}; at += (rest - outer * {size}){scale}; rest = outer; }}");
            }
        }
        self.function("locate", &format!("(i: u32) -> u32 {{ {body} return at; }}"))
    }

    /// A function from a storage index to the value there, whether it is in memory or fused.
    fn source(&mut self, read: &Read, scalar: Scalar, width: Width) -> String {
        match self.fusion.homes[read.value] {
            Home::Memory => self.load_stored(read, scalar, width),
            _ => self.compute(read.value, width),
        }
    }

    pub(super) fn load(&mut self, read: &Read, scalar: Scalar, width: Width) -> String {
        let layout = &read.window.layout;
        let (locate, runs) = (self.locator(layout), layout.collapsed());
        let four_alike = runs[0].1 == 0 && (runs.len() == 1 || runs[0].0 % 4 == 0) || layout.len() == 1;
        let loaded = if width == Width::One || four_alike {
            format!("{}({locate}(i))", self.source(read, scalar, Width::One))
        } else if layout.has_aligned_quads() {
            format!("{}({locate}(i))", self.source(read, scalar, Width::Quad))
        } else {
            let one = self.source(read, scalar, Width::One);
            format!("{one}({locate}(i)), {one}({locate}(i + 1)), {one}({locate}(i + 2)), {one}({locate}(i + 3))")
        };
        self.loader("i: u32", &loaded, scalar, width)
    }

    fn load_in_row(&mut self, read: &Read, scalar: Scalar, width: Width) -> String {
        let layout = &read.window.layout;
        let loaded = if layout.has_aligned_rows(if width == Width::Quad { 4 } else { 1 }) {
            format!("{}(start + column)", self.source(read, scalar, width))
        } else {
            let (one, stride) = (self.source(read, scalar, Width::One), self.param(layout.stride_from_end(0).into()));
            let lanes = 0..if width == Width::Quad { 4 } else { 1 };
            lanes.map(|lane| format!("{one}(start + (column + {lane}) * {stride})")).collect::<Vec<_>>().join(", ")
        };
        self.loader("start: u32, column: u32", &loaded, scalar, width)
    }

    fn loader(&mut self, arguments: &str, loaded: &str, scalar: Scalar, width: Width) -> String {
        let result = type_name(scalar, width);
        let gather = if width == Width::Quad { "vec4" } else { "" };
        self.function("load", &format!("({arguments}) -> {result} {{ return {result}({gather}({loaded})); }}"))
    }

    /// The part of its memory that a group's root stores to.
    fn destination(&self) -> Read {
        let root = &self.fusion.program.values[self.group.root];
        match root.overwrites() {
            Some(_) => root.reads[0].clone(),
            None => Read { value: self.group.root, window: Window::dense(&[root.len], root.dtype) },
        }
    }

    pub(super) fn store_root(&mut self, width: Width) -> String {
        let target = self.destination();
        let locate = self.locator(&target.window.layout);
        let body = if width == Width::One || target.window.layout.has_aligned_quads() {
            format!("{}({locate}(i), v);", self.store_stored(&target, width))
        } else {
            let one = self.store_stored(&target, Width::One);
            format!("for (var lane = 0u; lane < 4; lane++) {{ {one}({locate}(i + lane), v[lane]); }}")
        };
        let given = type_name(Scalar::of(target.window.dtype), width);
        self.function("store", &format!("(i: u32, v: {given}) {{ {body} }}"))
    }

    pub(super) fn store_max(&mut self, write: usize) -> String {
        let target = &self.fusion.program.values[write].reads[0];
        let (locate, raise) = (self.locator(&target.window.layout), self.word_access(target, "raise_word"));
        self.function("store", &format!("(i: u32, v: i32) {{ {}({locate}(i), u32(v)); }}", raise.unwrap_or_default()))
    }
}
