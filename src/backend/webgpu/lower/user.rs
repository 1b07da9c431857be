//! A caller's own shader, which sees its inputs as plain arrays and a result that starts as zeros.

use std::rc::Rc;

use super::{Lowering, View};
use crate::backend::webgpu::compile::Form;
use crate::error::{Result, ensure};
use crate::graph::{Number, Type, UserKernel};

impl Lowering {
    pub(super) fn user_kernel(self: &Rc<Self>, user: &UserKernel, inputs: &[View], result: &Type) -> Result<View> {
        let (name, capabilities) = (self.name.get(), &self.target.capabilities);
        let (most_inputs, most_groups) = (capabilities.max_storage_bindings - 1, capabilities.max_workgroups);
        ensure!(
            inputs.len() <= most_inputs && user.workgroups.iter().all(|&count| count <= most_groups),
            Unsupported,
            "{name}: this device allows {most_inputs} inputs and {most_groups} workgroups an axis, not {} and {:?}",
            inputs.len(),
            user.workgroups
        );
        let (mut kernel, mut bound) = (self.kernel().checks_indices(true), Vec::new());
        for input in inputs {
            let is_bindable = input.is_whole() && !bound.contains(&input.read()?.value);
            let input = if is_bindable { input.clone() } else { input.copy()? };
            bound.push(input.read()?.value);
            kernel = kernel.input_as("", &input, input.scalar()).reread(true);
        }
        let output = self.fill(Number::ZERO, result)?;
        kernel.finish_write(Form::User(Box::new(user.clone())), &output)?;
        Ok(output)
    }
}
