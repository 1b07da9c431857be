//! How close a result must be to the reference.

use crate::array::Array;
use crate::table::Case;
use weftml::DType;

#[derive(Clone, Copy)]
pub struct Tolerance {
    /// The most squared error, as a share of the reference's sum of squares.
    mean: f64,
    /// The most error of one element, as a share of its size plus a typical size.
    element: f64,
    /// The typical size, if not the root mean square.
    typical: Option<f64>,
}

pub const EXACT: Tolerance = Tolerance { mean: 0.0, element: 0.0, typical: Some(0.0) };
const ONE_ULP: Tolerance = Tolerance { mean: 1e-14, element: 1.2e-7, typical: Some(0.0) };
pub const F32: Tolerance = Tolerance { mean: 1e-7, element: 2e-5, typical: None };
const F16: Tolerance = Tolerance { mean: 1e-6, element: 1e-3, typical: None };
const BF16: Tolerance = Tolerance { mean: 1e-6, element: 8e-3, typical: None };
const QUANTISED: Tolerance = Tolerance { mean: 1e-5, element: 5e-3, typical: None };

impl Tolerance {
    pub fn of(case: &Case, inputs: &[Option<Array>], result: DType) -> Self {
        let has = |test: &dyn Fn(DType) -> bool| inputs.iter().flatten().any(|input| test(input.dtype));
        let selects =
            ["max", "min", "sort", "topK", "where", "maskedFill", "clamp", "unfold"].contains(&case.op.as_str());
        let moves = ["Copies and shapes", "Indexing"].contains(&case.family);
        let tolerance = match result {
            _ if !result.is_float() || selects => EXACT,
            DType::F32 if moves && has(&DType::is_quantized) => ONE_ULP,
            _ if moves => EXACT,
            _ if case.op == "attention" || has(&DType::is_quantized) => QUANTISED,
            DType::BF16 => BF16,
            _ if has(&|dtype| dtype == DType::F16) => F16,
            _ => F32,
        };
        // Given values may span any range, and a huge one must not excuse errors in the rest.
        let is_given = case.operands.first().is_some_and(|text| text.contains('='));
        Self { typical: tolerance.typical.or(is_given.then_some(0.05)), ..tolerance }
    }

    /// Compares bytes in file layout with the reference. NaN passes only where the reference has it.
    pub fn check(self, bytes: &[u8], expected: &Array) -> Result<(), String> {
        if expected.dtype.is_quantized() {
            return check_blocks(bytes, expected);
        }
        let (found, expected) = (Array::from_bytes(&expected.shape, expected.dtype, bytes), expected.rounded());
        let pairs = || found.values.iter().copied().zip(expected.values.iter().copied());
        let finite = || pairs().filter(|(_, right)| right.is_finite());
        let energy: f64 = finite().map(|(_, right)| right * right).sum();
        let typical = self.typical.unwrap_or((energy / finite().count().max(1) as f64).sqrt());
        let is_close = |(value, right): (f64, f64)| match right.is_finite() {
            true => (value - right).abs() <= self.element * (right.abs() + typical),
            false => value == right || (value.is_nan() && right.is_nan()),
        };
        if let Some((i, (value, right))) = pairs().enumerate().find(|(_, pair)| !is_close(*pair)) {
            let count = pairs().filter(|&pair| !is_close(pair)).count();
            return Err(format!("element {i} is {value:e}, not {right:e}; {count} of {} are off", pairs().count()));
        }
        let error: f64 = finite().map(|(value, right)| (value - right).powi(2)).sum();
        if error <= self.mean * energy { Ok(()) } else { Err(format!("normalised squared error {:e}", error / energy)) }
    }
}

/// Quantisers must give ggml's bytes. IQ4_NL's scale comes from sums, whose order may move its last bit.
fn check_blocks(bytes: &[u8], expected: &Array) -> Result<(), String> {
    let slack = |i: usize| u8::from(expected.dtype == DType::IQ4_NL && i.is_multiple_of(18));
    match (0..expected.blocks.len()).find(|&i| bytes[i].abs_diff(expected.blocks[i]) > slack(i)) {
        Some(i) => Err(format!("byte {i} is {:#x}, not {:#x}", bytes[i], expected.blocks[i])),
        None => Ok(()),
    }
}

#[test]
fn a_nan_fails_every_tolerance() {
    let expected = Array::new(&[2], DType::F32, vec![1.0, 2.0]);
    let found = Array::new(&[2], DType::F32, vec![1.0, f64::NAN]);
    for tolerance in [EXACT, F32, QUANTISED] {
        assert!(tolerance.check(&expected.bytes(), &expected).is_ok());
        assert!(tolerance.check(&found.bytes(), &expected).is_err());
    }
}

#[test]
fn the_two_gelus_are_told_apart() {
    let [exact, tanh] = ["", "approximate=tanh"].map(|setting| {
        let case = Case::parse(&format!("gelu f32[3,120]~-6..6 {setting}"));
        crate::reference::evaluate(&case, &case.inputs(3)).remove(0)
    });
    assert!(F32.check(&tanh.bytes(), &exact).is_err());
}
