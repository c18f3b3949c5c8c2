fn main() {
    let major = unsafe { libsqlite3_sys::sqlite3_libversion_number() } / 1_000_000;
    println!("cargo:rustc-env=BUILT_WITH=SQLite {major} on {}", std::env::consts::ARCH);
}
