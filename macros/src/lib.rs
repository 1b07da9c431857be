//! Makes a Rust method the one declaration of an op. `src/ops/mod.rs` of `weftml` says how to use these macros.
//!
//! What only the TypeScript and the manual are written from is compiled for tests alone.

mod about;
mod methods;
mod parameter;
mod structs;

use proc_macro::TokenStream;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, parse_macro_input};

/// Declares each `#[op]` method of an `impl` block, in a constant `FAMILY`.
#[proc_macro_attribute]
pub fn ops(arguments: TokenStream, block: TokenStream) -> TokenStream {
    methods::family(arguments.into(), parse_macro_input!(block)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares a struct as an options object with a name.
#[proc_macro_derive(Options, attributes(arg))]
pub fn options(item: TokenStream) -> TokenStream {
    structs::options(parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declares a struct of tensors as the result of an op.
#[proc_macro_derive(Results, attributes(result))]
pub fn results(item: TokenStream) -> TokenStream {
    structs::results(parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The text of the doc comments among some attributes.
fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|it| it.path().is_ident("doc")).filter_map(|it| match &it.meta {
        Meta::NameValue(syn::MetaNameValue { value: Expr::Lit(ExprLit { lit: Lit::Str(text), .. }), .. }) => {
            Some(text.value().trim().to_owned())
        }
        _ => None,
    });
    lines.collect::<Vec<_>>().join("\n")
}
