//! A program once it is lowered: a graph of kernels, from which bindings, uniforms and hooks are generated.

use super::Scalar;
use crate::DType;
use crate::backend::webgpu::shader_file::Shader;
use crate::graph::{Expr, Number, Read, UserKernel};

/// A value that reaches the shader as bits in a uniform, so it never costs a pipeline and may be infinite or NaN.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub scalar: Scalar,
    pub bits: u64,
}

impl Param {
    pub fn of(number: Number, scalar: Scalar) -> Self {
        let bits = if scalar == Scalar::Float { number.to_f32().to_bits().into() } else { number.to_i64() as u64 };
        Self { scalar, bits }
    }
}

impl From<usize> for Param {
    fn from(value: usize) -> Self {
        Self { scalar: Scalar::Unsigned, bits: value as u64 }
    }
}

impl From<i32> for Param {
    fn from(value: i32) -> Self {
        Self::of(Number::Integer(value.into()), Scalar::Int)
    }
}

impl From<f32> for Param {
    fn from(value: f32) -> Self {
        Self { scalar: Scalar::Float, bits: value.to_bits().into() }
    }
}

/// An input as the shader sees it.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub name: &'static str,
    pub scalar: Scalar,
    /// Whether the kernel that makes this input may run inside the load. Not where each element is read many times.
    pub fusible: bool,
}

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    pub groups: usize,
    pub threads: usize,
    /// The length of `scratch`, the `vec4f` workgroup array that the kernels of a dispatch share.
    pub scratch_vec4s: usize,
    /// Set where each thread stores at most once. Kernels with equal grids then store the same elements from the
    /// same threads, so one store hook can combine two of them.
    pub lockstep: Option<usize>,
    /// Whether the kernel uses the names of `matrices.wgsl`.
    pub uses_matrices: bool,
    /// Roughly the multiply-adds, by which long plans are cut into short submissions.
    pub work: u64,
}

impl Grid {
    /// About how many workgroups keep a large GPU busy: two for each of an H100's 132 multiprocessors. A small one
    /// loses little by having as many.
    pub const BUSY_GROUPS: usize = 256;
    /// About how many threads keep a large GPU's memory busy: all that an H100 can hold at once.
    pub const BUSY_THREADS: usize = 1 << 18;
    /// The largest workgroup that WebGPU promises.
    pub const MAX_THREADS: usize = 256;
    /// The workgroup memory that it promises.
    pub const MAX_SCRATCH_VEC4S: usize = 1024;

    pub fn new(groups: usize, threads: usize) -> Self {
        Self { groups, threads, ..Self::default() }
    }

    /// One thread an item.
    pub fn each(items: usize) -> Self {
        Self::new(items.div_ceil(Self::MAX_THREADS), Self::MAX_THREADS)
    }

    pub fn with_scratch(self, scratch_vec4s: usize) -> Self {
        Self { scratch_vec4s, ..self }
    }

    pub fn with_matrices(self) -> Self {
        Self { uses_matrices: true, ..self }
    }

    pub fn with_work(self, work: u64) -> Self {
        Self { work, ..self }
    }
}

/// The ways in which a kernel can be written, from the most fusible to the least.
#[derive(Clone, Debug)]
pub enum Form {
    /// One value everywhere. It takes no memory unless it is written to or read back.
    Fill(Number),
    /// An expression of the inputs, all at the same index of this shape.
    Elementwise(Expr, Vec<usize>),
    /// Defines `$value(i)`, and perhaps `$value4(i)`, from inputs at any index.
    Indexed(&'static Shader),
    /// Defines `$main(group, lane)`, which stores each element of a new tensor exactly once.
    Launch(&'static Shader, Grid),
    /// A launch that stores into its first input, and stands for the new version of that storage.
    Write(&'static Shader, Grid),
    /// A write by a whole shader, which has a dispatch to itself. Its inputs are whole values in memory, all different.
    User(Box<UserKernel>),
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// That of the public op.
    pub name: &'static str,
    pub form: Form,
    pub ports: Vec<Port>,
    /// Specialise the shader: never a token count or a position.
    pub constants: Vec<(&'static str, usize)>,
    pub params: Vec<(&'static str, Param)>,
    /// Whether the shader calls `$check_index`, which needs the status binding.
    pub checks_indices: bool,
}

impl Kernel {
    pub fn is_write(&self) -> bool {
        matches!(self.form, Form::Write(..) | Form::User(_))
    }

    pub fn is_elementwise(&self) -> bool {
        matches!(self.form, Form::Elementwise(..))
    }

    pub fn launch(&self) -> Option<(&'static Shader, Grid)> {
        match self.form {
            Form::Launch(shader, grid) | Form::Write(shader, grid) => Some((shader, grid)),
            _ => None,
        }
    }

    pub fn param(&self, name: &str) -> Option<Param> {
        self.params.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }
}

/// A dense run of elements within one binding. Block types are stored as `i32` words, and typed by the windows on them.
#[derive(Clone, Debug)]
pub struct Value {
    /// `None` for an input of the program, or a table.
    pub kernel: Option<Kernel>,
    pub reads: Vec<Read>,
    pub dtype: DType,
    pub len: usize,
}

impl Value {
    pub fn bytes(&self) -> u64 {
        self.dtype.file_row_bytes(self.len)
    }

    /// The version that this value overwrites, if it is a write.
    pub fn overwrites(&self) -> Option<usize> {
        self.kernel.as_ref().filter(|kernel| kernel.is_write()).map(|_| self.reads[0].value)
    }

    /// Whether a read sees this value element for element.
    pub fn is_mirrored_by(&self, read: &Read) -> bool {
        read.window.dtype == self.dtype && read.window.layout.is_whole(self.len)
    }
}

#[derive(Clone, Debug, Default)]
pub struct KernelGraph {
    /// Each value reads only earlier ones.
    pub values: Vec<Value>,
    /// The values that are given at each run, in order.
    pub inputs: Vec<usize>,
    /// The values whose words are known now.
    pub tables: Vec<(usize, Vec<i32>)>,
    /// The values that must be in memory at the end.
    pub outputs: Vec<usize>,
}
