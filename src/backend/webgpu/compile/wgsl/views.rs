//! Loads and stores through a view: from the index that a kernel uses to the element in storage.

use super::{Width, Writer};
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::compile::fuse::Home;
use crate::graph::{Layout, Read, Window};

impl Writer<'_> {
    /// The hook of an input whose name ends in `suffix`.
    pub(super) fn port_symbol(&mut self, value: usize, port: usize, suffix: &str) -> Option<String> {
        let read = &self.fusion.graph.values[value].reads[port];
        let (layout, scalar) = (&read.window.layout, self.fusion.kernel(value).ports[port].scalar);
        Some(match suffix {
            "" => self.load(read, scalar, Width::One),
            "4" => self.load(read, scalar, Width::Four),
            "_start" => self.locator(layout),
            "_row_stride" => self.param(layout.stride_from_end(1).into()),
            "_at" => self.load_in_row(read, scalar, Width::One),
            "4_at" => self.load_in_row(read, scalar, Width::Four),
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
    fn source(&mut self, read: &Read, width: Width) -> String {
        match self.fusion.homes[read.value] {
            Home::Memory => self.load_stored(read, width),
            _ => self.compute(read.value, width),
        }
    }

    pub(super) fn load(&mut self, read: &Read, scalar: Scalar, width: Width) -> String {
        let (layout, stored) = (&read.window.layout, Scalar::of(read.window.dtype));
        let (locate, runs) = (self.locator(layout), layout.collapsed());
        let four_alike = runs[0].1 == 0 && (runs.len() == 1 || runs[0].0 % 4 == 0) || layout.len() == 1;
        let loaded = if width == Width::One {
            format!("{}({locate}(i))", self.source(read, width))
        } else if four_alike {
            stored.splat(&format!("{}({locate}(i))", self.source(read, Width::One)))
        } else if layout.has_aligned_vec4s() {
            format!("{}({locate}(i))", self.source(read, width))
        } else {
            let one = self.source(read, Width::One);
            stored.gather(&[0, 1, 2, 3].map(|lane| format!("{one}({locate}(i + {lane}))")).join(", "))
        };
        self.loader("i: u32", &loaded, [stored, scalar], width)
    }

    fn load_in_row(&mut self, read: &Read, scalar: Scalar, width: Width) -> String {
        let (layout, stored) = (&read.window.layout, Scalar::of(read.window.dtype));
        let loaded = if layout.has_aligned_rows(if width == Width::Four { 4 } else { 1 }) {
            format!("{}(start + column)", self.source(read, width))
        } else {
            let (one, stride) = (self.source(read, Width::One), self.param(layout.stride_from_end(0).into()));
            let lanes = [0, 1, 2, 3].map(|lane| format!("{one}(start + (column + {lane}) * {stride})"));
            if width == Width::One { lanes[0].clone() } else { stored.gather(&lanes.join(", ")) }
        };
        self.loader("start: u32, column: u32", &loaded, [stored, scalar], width)
    }

    fn loader(&mut self, arguments: &str, loaded: &str, [stored, wanted]: [Scalar; 2], width: Width) -> String {
        let result = match (stored, wanted, width) {
            // A kernel asks for this only of an index, whose high bits must keep it out of range.
            (Scalar::Long, Scalar::Int, Width::One) => format!("saturate_long({loaded})"),
            _ => stored.convert(wanted, width, loaded),
        };
        self.function("load", &format!("({arguments}) -> {} {{ return {result}; }}", wanted.name(width)))
    }

    /// The part of its memory that a group's root stores to. A new tensor has room for its last four elements.
    fn destination(&self) -> Read {
        let root = &self.fusion.graph.values[self.group.root];
        match root.overwrites() {
            Some(_) => root.reads[0].clone(),
            None => Read { value: self.group.root, window: Window::dense(&[root.len.next_multiple_of(4)], root.dtype) },
        }
    }

    pub(super) fn store_root(&mut self, width: Width) -> String {
        let target = self.destination();
        let (locate, scalar) = (self.locator(&target.window.layout), Scalar::of(target.window.dtype));
        let body = if width == Width::One || target.window.layout.has_aligned_vec4s() {
            format!("{}({locate}(i), v);", self.store_stored(&target, width))
        } else {
            let (one, element) = (self.store_stored(&target, Width::One), scalar.lane("v", "lane"));
            format!("for (var lane = 0u; lane < 4; lane++) {{ {one}({locate}(i + lane), {element}); }}")
        };
        self.function("store", &format!("(i: u32, v: {}) {{ {body} }}", scalar.name(width)))
    }

    pub(super) fn store_max(&mut self, write: usize) -> String {
        let target = &self.fusion.graph.values[write].reads[0];
        let (locate, raise) = (self.locator(&target.window.layout), self.word_access(target, "raise_word"));
        self.function("store", &format!("(i: u32, v: i32) {{ {}({locate}(i), u32(v)); }}", raise.unwrap_or_default()))
    }
}
