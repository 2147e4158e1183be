//! Runs wasm-bindgen as a library. `Cargo.lock` keeps it at the version that the module was compiled with, and it
//! builds in a fraction of the time of `wasm-bindgen-cli`.

use anyhow::bail;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module_path, output_directory, output_name] = arguments.as_slice() else {
        bail!("usage: forestay-bindgen MODULE OUTPUT_DIRECTORY OUTPUT_NAME");
    };
    Bindgen::new()
        .input_path(module_path)
        .no_modules(true)?
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .out_name(output_name)
        .generate(output_directory)
}
