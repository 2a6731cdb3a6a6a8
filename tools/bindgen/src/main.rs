//! `bindgen glue MODULE FOLDER` writes the JavaScript glue; `bindgen deflate FILE` compresses to standard output.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::{Bindgen, Output};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["glue", module, folder] => generate(module)?.emit(folder),
        ["glue", module, folder, "--short-names"] => {
            let mut output = generate(module)?;
            let names = shorten_names(&mut output);
            output.emit(folder)?;
            Ok(fs::write(Path::new(folder).join("names.json"), serde_json::to_string(&names)?)?)
        }
        ["deflate", file] => {
            let options = zopfli::Options { iteration_count: 40.try_into()?, ..Default::default() };
            Ok(zopfli::compress(options, zopfli::Format::Deflate, fs::File::open(file)?, io::stdout())?)
        }
        _ => bail!("usage: bindgen glue MODULE FOLDER [--short-names] | bindgen deflate FILE"),
    }
}

fn generate(module: &str) -> Result<Output> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("glue").web(true)?.omit_default_module_path(true).reset_state_function(true);
    bindgen.generate_output()
}

/// Renames wasm-bindgen's own imports and exports, which have hashes in them, in the module alone. It gives the new name
/// for each old one, which the bundler must use in the glue.
fn shorten_names(output: &mut Output) -> BTreeMap<String, String> {
    let module = output.wasm_mut();
    let imports = module.imports.iter_mut().map(|import| &mut import.name);
    let exports = module.exports.iter_mut().map(|export| &mut export.name);
    let mut names = BTreeMap::new();
    for (number, name) in imports.chain(exports).filter(|name| name.starts_with("__")).enumerate() {
        let short = format!("_{number}");
        names.insert(std::mem::replace(name, short.clone()), short);
    }
    names
}
