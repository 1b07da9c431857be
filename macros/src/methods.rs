//! `#[ops]` and `#[op]`.

use heck::ToLowerCamelCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, FnArg, ImplItem, ImplItemFn, ItemImpl, Pat, Result, ReturnType, Type, parse_quote};

use crate::about::About;
use crate::doc;
use crate::parameter::{Parameter, Place, inside};

pub fn family(arguments: TokenStream, mut block: ItemImpl) -> Result<TokenStream> {
    let defaults = About::giving("Promoted").with(arguments)?;
    let (owner, doc) = ((*block.self_ty).clone(), doc(&block.attrs));
    let is_on_tensors = owner == parse_quote!(Tensor);
    let mut declarations = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            declarations.extend(declare(method, defaults.clone(), &owner, is_on_tensors)?);
        }
    }
    Ok(quote! {
        #block

        pub(super) const FAMILY: crate::ops::call::Family = crate::ops::call::Family {
            ops: &[#(#declarations),*],
            #[cfg(all(test, not(target_arch = "wasm32")))]
            about: crate::ops::generate::About { module: module_path!(), doc: #doc, is_on_tensors: #is_on_tensors },
        };
    })
}

/// A `Declaration`, if the method has `#[op]`. Removes the attributes that Rust would not know.
fn declare(method: &mut ImplItemFn, defaults: About, owner: &Type, is_on_tensors: bool) -> Result<Option<TokenStream>> {
    let Some(index) = method.attrs.iter().position(|it| it.path().is_ident("op")) else { return Ok(None) };
    let (attribute, ident) = (method.attrs.remove(index), method.sig.ident.clone());
    let About { name, aliases, ggml, gives, writes, has_overloads } = defaults.with_attribute(&attribute)?;
    let name = name.unwrap_or_else(|| ident.to_string().to_lower_camel_case());

    let mut parameters = Vec::new();
    for input in &mut method.sig.inputs {
        let FnArg::Typed(typed) = input else { continue };
        let Pat::Ident(pattern) = &*typed.pat else { return Err(Error::new_spanned(typed, "expected a plain name")) };
        parameters.push(Parameter::parse(&pattern.ident, &typed.ty, &typed.attrs, Place::Positional)?);
        typed.attrs.clear();
    }
    let idents = parameters.iter().map(|parameter| &parameter.ident);
    let [taken, passed, described] = [Parameter::take, Parameter::pass, Parameter::describe]
        .map(|tokens| parameters.iter().map(tokens).collect::<Vec<_>>());
    let receiver = if is_on_tensors { quote!(call.receiver()?) } else { quote!(call.runtime) };
    let doc = doc(&method.attrs);
    let results = match &method.sig.output {
        ReturnType::Type(_, result) => {
            inside(result, "Result").ok_or_else(|| Error::new_spanned(result, "expected a Result"))?
        }
        ReturnType::Default => return Err(Error::new_spanned(&method.sig, "expected a Result")),
    };
    let (is_list, results) = (inside(results, "Vec").is_some(), inside(results, "Vec").unwrap_or(results));
    let results = if *results == parse_quote!(Self) { owner } else { results };
    Ok(Some(quote! {
        crate::ops::call::Declaration {
            name: #name,
            run: |call| {
                let receiver = #receiver;
                #(let #idents = #taken;)*
                call.finish()?;
                #owner::#ident(receiver, #(#passed),*).map(crate::ops::argument::Results::into_tensors)
            },
            #[cfg(all(test, not(target_arch = "wasm32")))]
            describe: || crate::ops::generate::Signature {
                doc: #doc,
                ggml: #ggml,
                aliases: #aliases,
                gives: crate::ops::generate::Gives::#gives,
                writes: #writes,
                has_overloads: #has_overloads,
                is_list: #is_list,
                parameters: vec![#(#described),*],
                results: <#results as crate::ops::argument::Results>::describe(),
            },
        }
    }))
}
