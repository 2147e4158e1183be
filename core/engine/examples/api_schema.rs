//! Prints the schema from which `scripts/generate-types` writes the Python and TypeScript types.

#![expect(clippy::disallowed_macros, reason = "this is a program around the core")]

fn main() {
    println!("{}", forestay_core::api::generate_schema());
}
