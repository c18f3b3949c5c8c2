fn main() {
    cc::Build::new().file("major.c").compile("major");
    println!("cargo:rustc-link-lib=sqlite3");
    let bindings = bindgen::builder().header("major.h").allowlist_function("major_version").generate().unwrap();
    bindings.write_to_file(format!("{}/major.rs", std::env::var("OUT_DIR").unwrap())).unwrap();
}
