//! Asks whether a device can run an op, before anything is allocated.

use super::call::{Settings, call, names};
use crate::error::{ErrorCode, Result};
use crate::{DType, Runtime};

impl Runtime {
    /// Whether this device can run [`call`] for operands of these shapes and types. It allocates no tensor and
    /// compiles no shader. An unknown op gives `false`, and a known one with no arguments `true`. A call that is wrong
    /// on every device is an error.
    pub fn supports(&self, op: &str, operands: &[Option<(&[usize], DType)>], settings: Settings) -> Result<bool> {
        if !names().any(|name| name == op) {
            return Ok(false);
        }
        if operands.is_empty() && settings.is_empty() {
            return Ok(true);
        }
        // Fills take no memory until they are evaluated, and these never are.
        let placeholders = operands.iter().map(|it| it.map(|(shape, dtype)| self.zeros(shape, dtype)).transpose());
        match placeholders
            .collect::<Result<Vec<_>>>()
            .and_then(|tensors| self.without_draws(|| call(self, op, &tensors, settings)))
        {
            Err(error) if error.code() == ErrorCode::Unsupported => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}
