//! Bad values that only the device sees. Back ends can report nothing but a bad index, so each has an index of its own.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotPositiveDefinite,
    Singular,
    BadWeights,
    BadRepeats,
    SilentWindow,
}

const REASONS: [&str; 5] = [
    "a matrix is not positive definite",
    "a matrix is singular",
    "weights must be finite and not negative, with enough of them above 0 in each row",
    "repeats must not be negative, and must add up to outputSize",
    "the windows leave a gap, so the signal cannot be recovered; use a shorter hopLength",
];
/// Above `i32::MIN`, which stands for an index that was saturated.
const FIRST_INDEX: i32 = i32::MIN + 1;

impl Refusal {
    pub fn index(self) -> i32 {
        FIRST_INDEX + self as i32
    }

    /// What an index means, if it is that of a refusal.
    pub fn reason(index: i32) -> Option<&'static str> {
        REASONS.get(index.wrapping_sub(FIRST_INDEX) as usize).copied()
    }
}
