//! The declaration of one computation, from which its bindings, uniforms and hooks are generated.

use crate::DType;

/// A WGSL template; `compile::wgsl` describes the names that it may use.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    pub name: &'static str,
    pub source: &'static str,
}

/// The file `shaders/kernels/<name>.wgsl`.
macro_rules! shader {
    ($name:literal) => {
        $crate::graph::Shader { name: $name, source: $crate::shader_file::shader_file!("kernels/", $name) }
    };
}
pub(crate) use shader;

impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Shader {}

impl std::hash::Hash for Shader {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The type that kernels compute in, whatever the type in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Float,
    Int,
}

impl Scalar {
    pub fn of(dtype: DType) -> Self {
        if matches!(dtype, DType::I32 | DType::I64 | DType::Bool) { Self::Int } else { Self::Float }
    }
}

/// A value that reaches the shader as bits in a uniform, so it never costs a pipeline and may be infinite or NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    Unsigned(u32),
    Signed(i32),
    FloatBits(u32),
}

impl From<usize> for Param {
    fn from(value: usize) -> Self {
        Self::Unsigned(value as u32)
    }
}

impl From<i32> for Param {
    fn from(value: i32) -> Self {
        Self::Signed(value)
    }
}

impl From<f32> for Param {
    fn from(value: f32) -> Self {
        Self::FloatBits(value.to_bits())
    }
}

/// An input as the shader sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub name: &'static str,
    pub scalar: Scalar,
    /// Whether the op that makes this input may run inside the load. Not where each element is read many times.
    pub fusible: bool,
}

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grid {
    pub groups: usize,
    pub threads: usize,
    /// The length of `scratch`, the `vec4f` workgroup array that the kernels of a dispatch share.
    pub scratch_quads: usize,
    /// Set where each thread stores at most once. Kernels with equal grids then store the same elements from the
    /// same threads, so one store hook can combine two of them.
    pub lockstep: Option<usize>,
    /// Roughly the multiply-adds, by which long plans are cut into short submissions.
    pub work: u64,
}

impl Grid {
    /// About how many workgroups keep a large GPU busy. A small one loses little by having as many.
    pub const BUSY_GROUPS: usize = 256;

    pub fn new(groups: usize, threads: usize) -> Self {
        Self { groups, threads, ..Self::default() }
    }

    /// One thread an item.
    pub fn each(items: usize) -> Self {
        Self::new(items.div_ceil(256), 256)
    }

    pub fn with_scratch(self, scratch_quads: usize) -> Self {
        Self { scratch_quads, ..self }
    }
}

/// The ways in which an op can be written, from the most fusible to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// One value everywhere. It takes no memory unless it is written to or read back.
    Fill(Param),
    /// A WGSL expression over `vec4`s of the inputs, all at the same index.
    Elementwise(&'static str),
    /// Defines `$value(i)`, and perhaps `$value_quad(i)`, from inputs at any index.
    Indexed(Shader),
    /// Defines `$main(group, lane)`, which stores each element of a new tensor exactly once.
    Kernel(Shader, Grid),
    /// A kernel that stores into its first input, and stands for the new version of that storage.
    Write(Shader, Grid),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub name: &'static str,
    pub form: Form,
    pub ports: Vec<Port>,
    /// Specialise the shader: never a token count or a position.
    pub constants: Vec<(&'static str, usize)>,
    pub params: Vec<(&'static str, Param)>,
    /// Whether the shader calls `$check_index`, which needs the status binding.
    pub checks_indices: bool,
}

impl Op {
    pub fn is_write(&self) -> bool {
        matches!(self.form, Form::Write(..))
    }

    pub fn launch(&self) -> Option<(Shader, Grid)> {
        match self.form {
            Form::Kernel(shader, grid) | Form::Write(shader, grid) => Some((shader, grid)),
            _ => None,
        }
    }

    pub fn param(&self, name: &str) -> Option<Param> {
        self.params.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }
}
