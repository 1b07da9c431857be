//! The types that kernels compute in, whatever the type in memory, and how WGSL spells their use.

use crate::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Float,
    /// Also holds `bool` and the 8-bit integers.
    Int,
    Unsigned,
    /// WGSL has no 64-bit integers: one is a `vec2u` with the low word first, and four are a `Longs`.
    Long,
}

/// Whether a hook moves one element or four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    One,
    Four,
}

impl Scalar {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::I64 => Self::Long,
            DType::U32 => Self::Unsigned,
            _ if dtype.is_whole() => Self::Int,
            _ => Self::Float,
        }
    }

    pub fn name(self, width: Width) -> &'static str {
        let names = match self {
            Self::Float => ["f32", "vec4f"],
            Self::Int => ["i32", "vec4i"],
            Self::Unsigned => ["u32", "vec4u"],
            Self::Long => ["vec2u", "Longs"],
        };
        names[width as usize]
    }

    /// Four copies of an element.
    pub fn splat(self, one: &str) -> String {
        if self == Self::Long { format!("splat_long({one})") } else { format!("vec4({one})") }
    }

    /// Four elements, given with commas between them.
    pub fn gather(self, elements: &str) -> String {
        if self == Self::Long { format!("gather_longs({elements})") } else { format!("vec4({elements})") }
    }

    /// One of four elements.
    pub fn lane(self, four: &str, lane: &str) -> String {
        if self == Self::Long { format!("long_at({four}, {lane})") } else { format!("{four}[{lane}]") }
    }

    /// Floats are truncated, and integers wrap round.
    pub fn convert(self, to: Self, width: Width, text: &str) -> String {
        match (self, to, width) {
            _ if self == to => text.into(),
            (Self::Long, _, Width::One) | (_, Self::Long, Width::One) | (Self::Unsigned, Self::Float, Width::One) => {
                to.lane(&self.convert(to, Width::Four, &self.splat(text)), "0")
            }
            (Self::Long, Self::Float, _) => format!("longs_to_floats({text})"),
            (Self::Unsigned, Self::Float, _) => format!("unsigned_to_floats({text})"),
            (Self::Long, ..) => format!("{}({text}.low)", to.name(width)),
            (Self::Float, Self::Long, _) => format!("floats_to_longs({text})"),
            (Self::Int, Self::Long, _) => format!("ints_to_longs({text})"),
            (Self::Unsigned, Self::Long, _) => format!("Longs({text}, vec4u())"),
            _ => format!("{}({text})", to.name(width)),
        }
    }
}
