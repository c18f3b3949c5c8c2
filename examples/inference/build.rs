//! Needs protoc and libclang, and says nothing about where they are.

use std::{env, error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=native");
    println!("cargo:rerun-if-changed=proto");
    prost_build::compile_protos(&["proto/onnx.proto"], &["proto"])?;
    bindgen::builder()
        .header("native/reference.h")
        .allowlist_function("reference_.*")
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("reference.rs"))?;
    cc::Build::new().file("native/reference.c").compile("reference");
    Ok(())
}
