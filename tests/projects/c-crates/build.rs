fn main() {
    println!("cargo:rerun-if-changed=native");
    // cxx would offer its header through a symbolic link, and Wine only pretends to make those.
    let header = std::path::PathBuf::from(std::env::var("DEP_CXXBRIDGE1_HEADER").unwrap());
    let folders = ["native".as_ref(), header.parent().unwrap()];
    cxx_build::bridge("src/main.rs").file("native/bridge.cpp").includes(folders).std("c++17").compile("bridge");
    let built = cmake::build("native");
    println!("cargo:rustc-link-search=native={}/lib", built.display());
    println!("cargo:rustc-link-lib=static=shapes");
    let bindings = bindgen::builder().header("native/shapes.hpp").allowlist_item("area|Size").generate().unwrap();
    bindings.write_to_file(format!("{}/shapes.rs", std::env::var("OUT_DIR").unwrap())).unwrap();
}
