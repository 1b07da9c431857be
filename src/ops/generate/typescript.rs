//! The files of `js/ops/`: each family's methods as an interface, and the table from which `js/call.ts` makes them.

use std::collections::BTreeMap;

use super::{FAMILIES, Field, Interface, Kind, Parameter, Signature, UPDATE, options};
use crate::ops::call::Family;

const LINE_WIDTH: usize = 120;

/// The text of each named type.
type Types = BTreeMap<&'static str, String>;

/// Each file's name and text.
pub fn files() -> Vec<(String, String)> {
    let mut types = Types::from([
        ("Axes", "/** One axis or several. */\nexport type Axes = number | readonly number[];\n".into()),
        (
            "Sizes",
            "/** One size for each spatial axis, or one for all. */\nexport type Sizes = number | readonly number[];\n"
                .into(),
        ),
    ]);
    let mut files: Vec<_> = with_types().map(|family| (module(family), family_file(family, &mut types))).collect();
    let declarations = types.into_values().collect::<Vec<_>>().join("\n");
    files.push(("types", format!("{}\n{declarations}", imports(&declarations, &[]))));
    files.push(("index", index_file()));
    let banner = format!("// Generated from src/ops by `{UPDATE}`.\n");
    files.into_iter().map(|(name, text)| (format!("{name}.ts"), format!("{banner}{text}"))).collect()
}

/// The families that have an op whose types are not written by hand.
fn with_types() -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().filter(|family| family.ops.iter().any(|op| !(op.describe)().has_overloads))
}

fn module(family: &Family) -> &'static str {
    family.about.module.rsplit("::").next().unwrap()
}

fn interface_name(family: &Family) -> String {
    let (first, rest) = module(family).split_at(1);
    format!("{}{rest}Ops", first.to_uppercase())
}

fn family_file(family: &Family, types: &mut Types) -> String {
    let owner = if family.about.is_on_tensors { "Tensor" } else { "Runtime" };
    let mut methods = Vec::new();
    for (name, signature) in family.ops.iter().map(|op| (op.name, (op.describe)())) {
        methods.extend((!signature.has_overloads).then(|| method(name, owner, &signature, types)));
        let same = |alias| format!("  /** Another name for `{name}`. */\n  {alias}: {owner}['{name}'];\n");
        methods.extend(signature.aliases().map(same));
    }
    let (methods, doc) = (methods.join("\n"), comment(family.about.doc, ""));
    let imports = imports(&methods, &types.keys().copied().collect::<Vec<_>>());
    format!("{imports}\n{doc}export interface {} {{\n{methods}}}\n", interface_name(family))
}

/// What some declarations need, among which are the `named` types.
fn imports(declarations: &str, named: &[&str]) -> String {
    let code: Vec<_> = declarations.lines().filter(|line| !line.trim_start().starts_with(['/', '*'])).collect();
    let words: Vec<_> = code.iter().flat_map(|line| line.split(|it: char| !it.is_alphanumeric())).collect();
    let import = |path: &str, names: &[&str]| {
        let used: Vec<_> = names.iter().copied().filter(|name| words.contains(name)).collect();
        if used.is_empty() { String::new() } else { format!("import type {{ {} }} from '{path}';\n", used.join(", ")) }
    };
    let imports = [
        import(
            "../dtype.js",
            &["Bytes", "DType", "Floats", "Ints", "Longs", "Promoted", "Shape", "TensorValues", "ValuesOf"],
        ),
        import("../runtime.js", &["Runtime"]),
        import("../tensor.js", &["Tensor"]),
        import("./types.js", named),
    ];
    imports.concat()
}

/// With an overload for each place at which the options may come early, and then hold the later settings by name.
fn method(name: &str, owner: &str, signature: &Signature, types: &mut Types) -> String {
    let tags = signature.positional().map(|field| (field.name, explanation(field))).filter(|(_, it)| !it.is_empty());
    let doc = tags.fold(signature.doc.to_owned(), |doc, (name, text)| format!("{doc}\n@param {name} {text}"));
    let (generics, this, result) = typing(owner, signature, types);
    let positional: Vec<_> = signature.positional().collect();
    let is_setting = |field: &Field| matches!(field.kind, Kind::Setting(_));
    let (interfaces, keys) = members(&signature.parameters, types, "      ");

    let mut text = comment(&doc, "  ");
    for (given, later) in (0..=positional.len()).rev().map(|count| positional.split_at(count)) {
        let named: Vec<_> = later.iter().copied().filter(|field| is_setting(field)).collect();
        let all_keys: Vec<_> = named.iter().copied().chain(options(&signature.parameters)).collect();
        if !later.is_empty() && (all_keys.is_empty() || later.iter().any(|it| !is_setting(it) && !it.is_optional)) {
            break;
        }
        let mut parameters = vec![format!("this: {this}")];
        let required = |field: &Field| format!("{}: {}", field.name, typescript(field));
        let fill = |field: &Field| required(field) + if field.is_optional { " | undefined" } else { "" };
        parameters.extend(given.iter().map(|field| if later.is_empty() { declaration(field) } else { fill(field) }));
        let mut parts = interfaces.clone();
        let named: Vec<_> = named.into_iter().map(declaration).collect();
        parts.extend((!named.is_empty()).then(|| format!("{{ {} }}", named.join("; "))));
        parts.extend((!keys.is_empty()).then(|| format!("{{\n{keys}    }}")));
        let mark = if all_keys.iter().all(|field| field.is_optional) { "?" } else { "" };
        parameters.extend((!parts.is_empty()).then(|| format!("options{mark}: {}", parts.join(" & "))));

        let line = format!("  {name}{generics}({}): {result};\n", parameters.join(", "));
        text += &match line.trim_end().contains('\n') || line.len() > LINE_WIDTH {
            true => format!("  {name}{generics}(\n    {},\n  ): {result};\n", parameters.join(",\n    ")),
            false => line,
        };
    }
    text
}

/// A method's type parameters, its `this` and its result.
fn typing(owner: &str, signature: &Signature, types: &mut Types) -> (String, String, String) {
    let (generics, this, tensor) = match (signature.dtype(), signature.gives.typescript()) {
        (Some(field), _) => {
            let default = field.default().unwrap_or("DType".into());
            (format!("<D extends DType = {default}>"), owner, "Tensor<ValuesOf<D>>")
        }
        (None, tensor) if !tensor.contains("<V>") => (String::new(), owner, tensor),
        (None, tensor) if owner == "Tensor" => ("<V extends ArrayBufferView>".into(), "Tensor<V>", tensor),
        (None, _) => (String::new(), owner, "Tensor"),
    };
    let result = match &signature.results {
        Some(results) => {
            tensor.replace("Tensor", declare(results, "<V extends ArrayBufferView = TensorValues>", types))
        }
        None => format!("{tensor}{}", if signature.is_list { "[]" } else { "" }),
    };
    (generics, this.into(), result)
}

/// The names of the interfaces among some parameters, and the lines that declare the other keys.
fn members(parameters: &[Parameter], types: &mut Types, indent: &str) -> (Vec<String>, String) {
    let (mut interfaces, mut keys) = (Vec::new(), String::new());
    for parameter in parameters {
        match parameter {
            Parameter::Positional(_) => {}
            Parameter::Option(field) => {
                keys += &format!("{}{indent}{};\n", comment(&explanation(field), indent), declaration(field))
            }
            Parameter::Options(interface) => interfaces.push(declare(interface, "", types).into()),
        }
    }
    (interfaces, keys)
}

/// Adds an interface to the named types, and gives its name.
fn declare(
    Interface { name, doc, members: parameters }: &Interface,
    generics: &str,
    types: &mut Types,
) -> &'static str {
    let (bases, keys) = members(parameters, types, "  ");
    let extends = if bases.is_empty() { String::new() } else { format!(" extends {}", bases.join(", ")) };
    types.insert(name, format!("{}export interface {name}{generics}{extends} {{\n{keys}}}\n", comment(doc, "")));
    name
}

fn declaration(field: &Field) -> String {
    format!("{}{}: {}", field.name, if field.is_optional { "?" } else { "" }, typescript(field))
}

fn typescript(field: &Field) -> &'static str {
    if field.name == "dtype" { "D" } else { field.typescript() }
}

fn explanation(field: &Field) -> String {
    let default = field.default().map(|default| format!("Defaults to `{default}`.")).unwrap_or_default();
    format!("{} {default}", field.doc).trim().into()
}

fn comment(text: &str, indent: &str) -> String {
    match text.lines().count() {
        0 => String::new(),
        1 => format!("{indent}/** {text} */\n"),
        _ => {
            let lines: Vec<_> = text.lines().map(|line| format!("{indent} * {line}").trim_end().to_owned()).collect();
            format!("{indent}/**\n{}\n{indent} */\n", lines.join("\n"))
        }
    }
}

fn index_file() -> String {
    let mut imports: Vec<_> = with_types().map(|it| (module(it), interface_name(it))).collect();
    imports.sort();
    let mut text = "import type { Signatures } from '../call.js';\n".to_owned();
    text.extend(imports.iter().map(|(module, name)| format!("import type {{ {name} }} from './{module}.js';\n")));
    for (owner, table, is_on_tensors) in [("Runtime", "RUNTIME_OPS", false), ("Tensor", "TENSOR_OPS", true)] {
        let is_owned = |family: &&Family| family.about.is_on_tensors == is_on_tensors;
        let bases = with_types().filter(is_owned).map(interface_name).collect::<Vec<_>>().join(",\n    ");
        let rows: String =
            FAMILIES.iter().filter(is_owned).flat_map(|it| it.ops).map(|op| row(op.name, &(op.describe)())).collect();
        text += &format!("\nexport interface {owner}Ops\n  extends {bases} {{}}\n");
        text += &format!("\n/** @internal */\nexport const {table}: Signatures = {{\n{rows}}};\n");
    }
    text
}

fn row(name: &str, signature: &Signature) -> String {
    let kinds = |key: &str, fields: Vec<&Field>| {
        let entries = fields.iter().map(|field| match field.kind {
            Kind::Tensor(_) => format!("{}: 'tensor'", field.name),
            Kind::Tensors => format!("{}: 'tensors'", field.name),
            Kind::Setting(_) => format!("{}: 'setting'", field.name),
        });
        (!fields.is_empty()).then(|| format!("{key}: {{ {} }}", entries.collect::<Vec<_>>().join(", ")))
    };
    let fields =
        |results: &Interface| options(&results.members).iter().map(|it| format!("'{}'", it.name)).collect::<Vec<_>>();
    let parts = [
        kinds("parameters", signature.positional().collect()),
        kinds("options", options(&signature.parameters)),
        signature.results.as_ref().map(|results| format!("results: [{}]", fields(results).join(", "))),
        signature.is_list.then(|| "isList: true".into()),
        (!signature.aliases.is_empty()).then(|| format!("aliases: ['{}']", signature.aliases.replace(", ", "', '"))),
        signature.writes.then(|| "writes: true".into()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { format!("  {name}: {{}},\n") } else { format!("  {name}: {{ {} }},\n", parts.join(", ")) }
}
