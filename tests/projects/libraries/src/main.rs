include!(concat!(env!("OUT_DIR"), "/major.rs"));

fn main() {
    let digest = openssl::sha::sha256(b"abc");
    println!("openssl: {:02x?}, sqlite: {}", &digest[..2], unsafe { major_version() });
}
