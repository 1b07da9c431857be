//! What `#[ops(..)]`, `#[op(..)]` and `#[result(..)]` say.

use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::{Attribute, Ident, LitStr, Meta, Result};

#[derive(Clone)]
pub struct About {
    pub name: Option<String>,
    pub aliases: String,
    pub ggml: String,
    /// A variant of `generate::Gives`.
    pub gives: Ident,
    pub writes: bool,
    pub has_overloads: bool,
}

impl About {
    pub fn giving(gives: &str) -> Self {
        let gives = quote::format_ident!("{gives}");
        Self { name: None, aliases: String::new(), ggml: String::new(), gives, writes: false, has_overloads: false }
    }

    pub fn with_attribute(self, attribute: &Attribute) -> Result<Self> {
        if let Meta::List(list) = &attribute.meta { self.with(list.tokens.clone()) } else { Ok(self) }
    }

    pub fn with(mut self, arguments: TokenStream) -> Result<Self> {
        let parser = syn::meta::parser(|meta| {
            let text = || Ok::<_, syn::Error>(meta.value()?.parse::<LitStr>()?.value());
            match meta.path.require_ident()?.to_string().as_str() {
                "name" => self.name = Some(text()?),
                "alias" => self.aliases = text()?,
                "ggml" => self.ggml = text()?,
                "gives" => self.gives = meta.value()?.parse()?,
                "writes" => self.writes = true,
                "overloaded" => self.has_overloads = true,
                _ => return Err(meta.error("expected name, alias, ggml, gives, writes or overloaded")),
            }
            Ok(())
        });
        parser.parse2(arguments)?;
        Ok(self)
    }
}
