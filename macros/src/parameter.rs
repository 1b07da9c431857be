//! One parameter of an op, or one field of its options.

use heck::ToLowerCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, GenericArgument, Ident, PathArguments, Result, Token, Type, parse_quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Positional,
    /// A key of the options object.
    Option,
    /// Several keys, which a struct declares.
    Options,
}

pub struct Parameter {
    pub ident: Ident,
    doc: String,
    place: Place,
    /// `Some(None)` is the type's own default.
    default: Option<Option<Expr>>,
    /// What a call gives, where that is not the declared type.
    from: Option<Type>,
    declared: Type,
}

impl Parameter {
    /// `place` holds unless an `#[arg(..)]` says otherwise.
    pub fn parse(ident: &Ident, declared: &Type, attributes: &[Attribute], place: Place) -> Result<Self> {
        let (ident, declared, doc) = (ident.clone(), declared.clone(), crate::doc(attributes));
        let mut parameter = Self { ident, doc, place, default: None, from: None, declared };
        for attribute in attributes.iter().filter(|it| it.path().is_ident("arg")) {
            attribute.parse_nested_meta(|meta| {
                match meta.path.require_ident()?.to_string().as_str() {
                    "option" => parameter.place = Place::Option,
                    "options" => parameter.place = Place::Options,
                    "default" if meta.input.peek(Token![=]) => parameter.default = Some(Some(meta.value()?.parse()?)),
                    "default" => parameter.default = Some(None),
                    "from" => parameter.from = Some(meta.value()?.parse()?),
                    _ => return Err(meta.error("expected option, options, default or from")),
                }
                Ok(())
            })?;
        }
        Ok(parameter)
    }

    /// The type that is taken from a call, inside any `Option`.
    fn given(&self) -> Type {
        match self.from.as_ref().or(inside(&self.declared, "Option")).unwrap_or(&self.declared) {
            Type::ImplTrait(_) => parse_quote!(crate::Operand),
            Type::Reference(reference) => match &*reference.elem {
                Type::Slice(syn::TypeSlice { elem, .. }) => parse_quote!(Vec<#elem>),
                _ if self.place == Place::Options => (*reference.elem).clone(),
                _ => reference.clone().into(),
            },
            other => other.clone(),
        }
    }

    /// Takes its value from `call`.
    pub fn take(&self) -> TokenStream {
        let (given, name) = (self.given(), self.ident.to_string().to_lower_camel_case());
        let taken = quote!(<#given as crate::ops::argument::Argument>::take(call, #name)?);
        match &self.default {
            _ if self.place == Place::Options => quote!(<#given as crate::ops::argument::Options>::take(call)?),
            Some(Some(default)) => quote!(#taken.unwrap_or(#default)),
            Some(None) => quote!(#taken.unwrap_or_default()),
            None if inside(&self.declared, "Option").is_some() => taken,
            None => quote!({ let taken = #taken; call.require(#name, taken)? }),
        }
    }

    /// What `take` gave, under the parameter's name, as the declared type.
    pub fn pass(&self) -> TokenStream {
        let ident = &self.ident;
        match &self.declared {
            Type::Reference(reference) if matches!(*reference.elem, Type::Slice(_)) => quote!(&#ident),
            Type::Reference(_) if self.from.is_some() => quote!(&#ident.into()),
            Type::Reference(_) if self.place == Place::Options => quote!(&#ident),
            _ if self.from.is_some() => quote!(#ident.into()),
            _ => quote!(#ident),
        }
    }

    /// A `generate::Parameter`.
    pub fn describe(&self) -> TokenStream {
        let (given, name, doc) = (self.given(), self.ident.to_string().to_lower_camel_case(), &self.doc);
        if self.place == Place::Options {
            return quote!(crate::ops::generate::Parameter::Options(<#given as crate::ops::argument::Options>::describe()));
        }
        let is_optional = self.default.is_some() || inside(&self.declared, "Option").is_some();
        let default = self.default.iter().flatten().map(|it| it.to_token_stream().to_string()).collect::<String>();
        let variant = if self.place == Place::Option { quote!(Option) } else { quote!(Positional) };
        quote!(crate::ops::generate::Parameter::#variant(crate::ops::generate::Field {
            name: #name,
            doc: #doc,
            kind: <#given as crate::ops::argument::Argument>::KIND,
            is_optional: #is_optional,
            default: #default,
        }))
    }
}

/// The `T` of `Wrapper<T>`.
pub fn inside<'a>(declared: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = declared else { return None };
    let segment = path.path.segments.last().filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
}
