//! The wasm-bindgen exports that the TypeScript in `js/` wraps.
//!
//! Every method takes `&self` and holds no borrow across an `await` or a call into JavaScript, so any of them may be
//! called while another is pending.

mod foreign;
mod model;
mod model_loader;
mod onnx;
mod replay;
mod session;
mod table;
mod transfer;
mod weights;

use std::cell::OnceCell;

use js_sys::{Array, Function, Promise};
use wasm_bindgen::prelude::*;

use self::session::Session;
use crate::error::{Error, Result, error};
use crate::{DType, Tensor};

thread_local! {
    static ERROR_FACTORY: OnceCell<Function> = const { OnceCell::new() };
}

/// Takes the function that makes a `WeftError` from a code and a message.
#[wasm_bindgen(js_name = setErrorFactory)]
pub fn set_error_factory(factory: Function) {
    console_error_panic_hook::set_once();
    ERROR_FACTORY.with(|cell| drop(cell.set(factory)));
}

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        let (code, message) = (error.code().name().into(), error.to_string().into());
        let made = ERROR_FACTORY.with(|cell| cell.get()?.call2(&Self::NULL, &code, &message).ok());
        made.unwrap_or(message)
    }
}

/// A promise that rejects with a `WeftError`.
fn promise<T: Into<JsValue>>(future: impl Future<Output = Result<T>> + 'static) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move { Ok(future.await?.into()) })
}

/// Plain JavaScript data.
fn to_js(value: &impl serde::Serialize) -> Result<JsValue> {
    serde_wasm_bindgen::to_value(value).map_err(|cause| error!(Unsupported, "JavaScript cannot hold a value: {cause}"))
}

fn array(items: impl IntoIterator<Item = JsValue>) -> JsValue {
    items.into_iter().collect::<Array>().into()
}

fn dtype_named(name: &str) -> Result<DType> {
    DType::from_name(name).ok_or_else(|| {
        error!(InvalidArgument, "tensor: dtype must be a type, such as \"f32\" or \"q8_0\", not \"{name}\"")
    })
}

/// Rejects if any of the tensors could not be made.
fn all_ready(session: &Session, tensors: &[Tensor]) -> Promise {
    let ready = session.runtime().ready(tensors);
    promise(async { ready.await.map(|()| JsValue::UNDEFINED) })
}
