fn main() {
    println!("cargo:rerun-if-changed=native");
    cc::Build::new().file("native/checks.c").std("c11").compile("c_checks");
    // As crates do for any MSVC target, whatever the compiler.
    let mut cxx = cc::Build::new();
    if std::env::var("CARGO_CFG_TARGET_ENV").unwrap() == "msvc" {
        cxx.flag("/std:c++17").flag("/EHsc").flag("/wd4996");
    }
    cxx.cpp(true).file("native/checks.cpp").compile("cxx_checks");
}
