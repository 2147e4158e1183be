//! Compiles the tables in `data/` to statics. An invalid table fails the build.

mod credentials;
mod library_calls;
mod notation;
mod path_classes;
mod tools;

use forestay_codegen::{Result, write_generated_file};

fn main() -> Result<()> {
    write_generated_file("path_classes.rs", path_classes::compile_path_classes()?)?;
    write_generated_file("tools.rs", tools::compile_tools()?)?;
    write_generated_file("inline.rs", library_calls::compile_library_calls()?)?;
    write_generated_file("credentials.rs", credentials::compile_credentials()?)
}
