fn main() {
    cc::Build::new().file("native/in_c.c").compile("in_c");
    #[cfg(feature = "cxx")]
    cc::Build::new().cpp(true).std("c++17").file("native/in_cxx.cpp").compile("in_cxx");
    #[cfg(feature = "cmake")]
    {
        println!("cargo:rustc-link-search={}/lib", cmake::build("native").display());
        println!("cargo:rustc-link-lib=static=by_cmake");
    }
    #[cfg(feature = "bindgen")]
    bindgen::builder()
        .header_contents("sizes.h", "#include <stdio.h>\nenum { LONG_SIZE = sizeof(long), END = EOF };")
        .allowlist_var("LONG_SIZE|END")
        .generate()
        .unwrap()
        .write_to_file(std::env::var("OUT_DIR").unwrap() + "/sizes.rs")
        .unwrap();
}
