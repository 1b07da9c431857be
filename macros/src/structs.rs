//! `#[derive(Options)]` and `#[derive(Results)]`.

use heck::ToLowerCamelCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ItemStruct, Result};

use crate::about::About;
use crate::doc;
use crate::parameter::{Parameter, Place};

fn named_fields(item: &ItemStruct) -> impl Iterator<Item = (&Ident, &syn::Field)> {
    item.fields.iter().filter_map(|field| Some((field.ident.as_ref()?, field)))
}

pub fn options(item: ItemStruct) -> Result<TokenStream> {
    let parse = |(ident, field): (&Ident, &syn::Field)| Parameter::parse(ident, &field.ty, &field.attrs, Place::Option);
    let fields = named_fields(&item).map(parse).collect::<Result<Vec<_>>>()?;
    let (ident, name, doc) = (&item.ident, item.ident.to_string(), doc(&item.attrs));
    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let [taken, passed, described] = [Parameter::take, Parameter::pass, Parameter::describe]
        .map(|tokens| fields.iter().map(tokens).collect::<Vec<_>>());
    Ok(quote! {
        impl crate::ops::argument::Options for #ident {
            fn take(call: &mut crate::ops::call::Call) -> crate::Result<Self> {
                #(let #idents = #taken;)*
                Ok(Self { #(#idents: #passed),* })
            }

            #[cfg(all(test, not(target_arch = "wasm32")))]
            fn describe() -> crate::ops::generate::Interface {
                crate::ops::generate::Interface { name: #name, doc: #doc, members: vec![#(#described),*] }
            }
        }
    })
}

pub fn results(item: ItemStruct) -> Result<TokenStream> {
    let (ident, name, summary) = (&item.ident, item.ident.to_string(), doc(&item.attrs));
    let idents = named_fields(&item).map(|(ident, _)| ident);
    let members = named_fields(&item).map(|(ident, field)| {
        let mut attributes = field.attrs.iter().filter(|it| it.path().is_ident("result"));
        let About { name, gives, .. } = attributes.try_fold(About::giving("Same"), About::with_attribute)?;
        let (name, doc) = (name.unwrap_or_else(|| ident.to_string().to_lower_camel_case()), doc(&field.attrs));
        Ok(quote!(crate::ops::generate::Parameter::result(#name, #doc, crate::ops::generate::Gives::#gives)))
    });
    let members = members.collect::<Result<Vec<_>>>()?;
    Ok(quote! {
        impl From<#ident> for Vec<crate::Tensor> {
            fn from(results: #ident) -> Self {
                vec![#(results.#idents),*]
            }
        }

        impl crate::ops::argument::Results for #ident {
            fn into_tensors(self) -> Vec<crate::Tensor> {
                self.into()
            }

            #[cfg(all(test, not(target_arch = "wasm32")))]
            fn describe() -> Option<crate::ops::generate::Interface> {
                let members = vec![#(#members),*];
                Some(crate::ops::generate::Interface { name: #name, doc: #summary, members })
            }
        }
    })
}
