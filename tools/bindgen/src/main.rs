//! `bindgen glue MODULE FOLDER` writes the JavaScript glue; `bindgen deflate FILE` compresses to standard output.

use std::{env, fs, io};

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["glue", module, folder] => Bindgen::new()
            .input_path(module)
            .out_name("glue")
            .web(true)?
            .omit_default_module_path(true)
            .reset_state_function(true)
            .generate(folder),
        ["deflate", file] => {
            let options = zopfli::Options { iteration_count: 40.try_into()?, ..Default::default() };
            Ok(zopfli::compress(options, zopfli::Format::Deflate, fs::File::open(file)?, io::stdout())?)
        }
        _ => bail!("usage: bindgen glue MODULE FOLDER | bindgen deflate FILE"),
    }
}
