//! Validates every variant of every kernel with naga, and no GPU: the shaders of the op table's rows, in several
//! layouts and for both kinds of device, must between them use every line of every template.

#[allow(dead_code, reason = "the rest is for running the rows")]
#[path = "../../../tests/ops/table.rs"]
mod table;

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use self::table::{Case, cases, tensor_type};
use super::compile::{self, Target, coverage};
use super::{lower, probe};
use crate::backend::{Backend, Fetched, Filling, Matrices, Memory, Pending, Plan, Shortcut, Sliced};
use crate::error::{Result, error};
use crate::graph::{Op, Program, Type, Window};
use crate::{Capabilities, DType, DeviceInfo, DispatchTime, PlanSummary, Runtime, Stats, Tensor, by_name};

/// Rows for the variants that the GPU tests reach outside the op table.
const MORE_ROWS: [&str; 9] = [
    "randn shape=5,",
    "dropout f32[8]",
    "clone f32[130,130]",
    "matmul f32[40,40] f32[40,40]",
    "sample f32[2,9001] f32[4] i32[2]",
    "matmul f32[256,125,20] f32[1,20,60]",
    "linear f32[1,64] q4_0[3,64]",
    "linear f32[20,64] q4_0[3,64]",
    "attention f32[1,1,20,16] f16[1,1,20,16] f16[1,1,20,16]",
];
const EMULATED_MATRICES: &str = include_str!("../../../tests/ops/emulated_matrices.wgsl");

/// A back end that writes shaders, and holds and runs nothing.
struct Planner(DeviceInfo, Target);

struct Nothing;

impl Filling for Nothing {
    fn write(&mut self, _: &[u8], _: Shortcut) {}

    fn finish(self: Box<Self>) -> Memory {
        Rc::new(Nothing)
    }
}

impl Plan for compile::Plan {
    fn run(&self, _: &[Memory]) -> Vec<Memory> {
        Vec::new()
    }

    fn summary(&self) -> PlanSummary {
        self.summary()
    }
}

fn no_device<T: 'static>() -> Pending<T> {
    Box::pin(async { Err(error!(Unsupported, "there is no device")) })
}

impl Backend for Planner {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn stats(&self) -> Stats {
        Stats::default()
    }

    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    fn supports(&self, op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()> {
        lower::check(op, inputs, result, self.1)
    }

    fn compile(&self, program: Rc<Program>) -> Sliced<'static, Result<Rc<dyn Plan>>> {
        let target = self.1;
        Sliced::new(async move {
            Ok(Rc::new(compile::compile(&lower::lower(&program, target)?.graph, &target).await?) as _)
        })
    }

    fn upload(&self, _: &Type, _: Option<&str>) -> Result<Box<dyn Filling>> {
        Ok(Box::new(Nothing))
    }

    fn read(&self, _: &Memory, _: &Window) -> Pending<Box<dyn Fetched>> {
        no_device()
    }

    fn wait(&self, _: &[Memory]) -> Pending<()> {
        no_device()
    }

    fn start_profile(&self) -> Result<()> {
        Ok(())
    }

    fn finish_profile(&self) -> Result<Pending<Vec<DispatchTime>>> {
        Ok(no_device())
    }

    fn dispose(&self) {}
}

/// A tensor in memory: dense, or from the second element of rows that are one longer.
fn stored(rt: &Runtime, shape: &[usize], dtype: DType, is_misaligned: bool) -> Result<Tensor> {
    let mut whole = shape.to_vec();
    let spare = whole.last_mut().filter(|_| is_misaligned && !dtype.is_quantized()).map(|width| *width += 1);
    let bytes = vec![0; dtype.file_row_bytes(whole.iter().product()) as usize];
    let tensor = rt.tensor_from_bytes(&bytes, &whole, dtype, "")?;
    if spare.is_some() { tensor.slice(-1, 1, isize::MAX, 1) } else { Ok(tensor) }
}

fn shaders_of_row(rt: &Runtime, case: &Case, is_misaligned: bool) -> Result<PlanSummary> {
    let mut tensors: Vec<Option<Tensor>> = Vec::new();
    for text in &case.operands {
        let beside = tensors.iter().flatten().next().map_or(DType::F32, Tensor::dtype);
        tensors.push(match tensor_type(text, 3) {
            Some((dtype, shape, _)) => Some(stored(rt, &shape, dtype, is_misaligned)?),
            None => text.parse().ok().map(|number| rt.number(number, beside)).transpose()?,
        });
    }
    // Some kernels are only for views whose memory runs across their rows.
    if let (false, "matmul" | "clone", [Some(x), ..]) = (is_misaligned, case.op.as_str(), &mut tensors[..])
        && x.rank() == 2
        && x.shape()[0] == x.shape()[1]
    {
        *x = x.transpose(0, 1)?;
    }
    // A norm before a product is absorbed by it.
    if let (true, "linear", [Some(x), ..]) = (is_misaligned, case.op.as_str(), &mut tensors[..]) {
        *x = x.rms_norm(Some(&stored(rt, &[x.width()], DType::F32, false)?), 1e-5)?;
    }
    rt.explain(&by_name::call(rt, &case.op, &tensors, case.settings())?)
}

/// naga does not know Chromium's subgroup matrices.
fn without_matrices(shader: &str) -> String {
    let Some((_, kernels)) = shader.split_once("var<private> subgroup: u32;") else { return shader.into() };
    let sizes = "const MATRIX_ROWS = 16u; const MATRIX_COLUMNS = 16u; const SUBGROUP_SIZE = 32u;";
    let kernels = kernels.replace("@builtin(subgroup_id) id_of_subgroup: u32,", "").replace("id_of_subgroup", "0");
    [sizes, EMULATED_MATRICES, &kernels].concat()
}

fn files_below(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The lines of `shaders/` that no shader was made from. A helper counts as used if some shader declares it.
fn unused_lines(shaders: &HashSet<String>) -> Vec<String> {
    let (root, reached, mut unused) = (Path::new(env!("CARGO_MANIFEST_DIR")), coverage::reached(), Vec::new());
    let pasted: HashSet<&str> = shaders.iter().flat_map(|shader| shader.lines()).collect();
    for file in files_below(&root.join("shaders")) {
        let (text, path) = (fs::read_to_string(&file).unwrap(), file.strip_prefix(root).unwrap());
        let path = path.to_str().unwrap().replace('\\', "/");
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let is_code = !line.is_empty() && !line.starts_with("//") && !line.starts_with('#');
            let is_used =
                if text.contains('$') { reached.contains(&(&path[..], number)) } else { pasted.contains(line) };
            unused.extend((is_code && !is_used).then(|| format!("{path}:{number}: {line}")));
        }
    }
    unused
}

#[test]
fn every_variant_is_valid_and_every_line_is_in_some_variant() {
    let rows: Vec<_> = cases().into_iter().chain(MORE_ROWS.map(Case::parse)).collect();
    let mut shaders = HashSet::new();
    for (packed_dots, is_misaligned) in [(false, false), (true, true)] {
        let matrices = Some(Matrices { rows: 16, columns: 16, smallest_subgroup: 32, largest_subgroup: 32 })
            .filter(|_| packed_dots);
        let capabilities =
            Capabilities { packed_dots, matrices, keeps_subnormal_halves: packed_dots, ..Capabilities::default() };
        let target = Target { capabilities, fusion: true, memory_reuse: true };
        let info = DeviceInfo { backend: Default::default(), name: String::new(), features: Vec::new(), capabilities };
        let rt = Runtime::over(Planner(info, target));
        let plans = rows
            .iter()
            .map(|row| shaders_of_row(&rt, row, is_misaligned).unwrap_or_else(|it| panic!("{}: {it}", row.text)));
        let (heads, sources) =
            (stored(&rt, &[2, 1, 1, 8], DType::F32, false).unwrap(), rt.tensor(&[1, 0], &[2]).unwrap());
        let among = rt.explain(&[heads.attention_among(&heads, &heads, &Default::default(), Some(&sources)).unwrap()]);
        let checks = [probe::packed_dots_check(), probe::matrices_check()].into_iter().filter(|_| packed_dots);
        let checks = checks.map(|graph| Sliced::new(compile::compile(&graph, &target)).finish().unwrap().summary());
        shaders
            .extend(plans.chain(among).chain(checks).flat_map(|plan| plan.dispatches).map(|dispatch| dispatch.shader));
    }

    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    for shader in &shaders {
        let shader = &without_matrices(shader);
        let module =
            naga::front::wgsl::parse_str(shader).unwrap_or_else(|error| panic!("{}", error.emit_to_string(shader)));
        validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(shader)));
    }
    let is_cleared_once =
        |line: &str| line.starts_with("        ") && line.trim().starts_with("var ") && !line.contains('=');
    for file in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")) {
        let has_one = fs::read_to_string(&file).unwrap().lines().any(is_cleared_once);
        assert!(!has_one, "{file:?}: Chromium does not clear a variable in each round of a loop; give it a value");
    }
    let unused = unused_lines(&shaders);
    assert!(unused.is_empty(), "no variant has these lines:\n{}", unused.join("\n"));
}
