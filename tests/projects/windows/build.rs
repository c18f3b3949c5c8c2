fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    #[cfg(feature = "generates")]
    {
        prost_build::compile_protos(&["event.proto"], &["."]).unwrap();
        let bindings = bindgen::builder().header("point.h").allowlist_type("point").generate().unwrap();
        bindings.write_to_file(format!("{}/point.rs", std::env::var("OUT_DIR").unwrap())).unwrap();
    }
}
