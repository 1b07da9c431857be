//! Numbers that are part of a graph.

use std::hash::{Hash, Hasher};

/// A float that is compared by its bits, so that a program which holds NaN still equals itself in the plan cache.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl From<f32> for Real {
    fn from(value: f32) -> Self {
        Self(value.into())
    }
}

/// One element. An integer keeps all its 64 bits, which a float would not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Real(Real),
    Integer(i64),
}

impl Number {
    pub const ZERO: Self = Self::Integer(0);

    pub fn real(value: impl Into<f64>) -> Self {
        Self::Real(Real(value.into()))
    }

    pub fn to_f32(self) -> f32 {
        match self {
            Self::Real(Real(value)) => value as f32,
            Self::Integer(value) => value as f32,
        }
    }

    /// Truncates and saturates.
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Real(Real(value)) => value as i64,
            Self::Integer(value) => value,
        }
    }
}
