include!(concat!(env!("OUT_DIR"), "/shapes.rs"));

#[cxx::bridge]
mod bridge {
    unsafe extern "C++" {
        include!("bridge.h");
        fn refuse(what: &str) -> Result<()>;
    }
}

fn main() {
    let digest = ring::digest::digest(&ring::digest::SHA256, b"abc");
    println!("ring: {:02x?}", &digest.as_ref()[..4]);
    let packed = zstd::encode_all(&[7; 9999][..], 3).unwrap();
    println!("zstd: {}", zstd::decode_all(&packed[..]).unwrap().len());
    let database = rusqlite::Connection::open("numbers.db").unwrap();
    let text: String = database.query_row("select printf('%.2f', 2.5 * 3)", [], |row| row.get(0)).unwrap();
    println!("sqlite: {text}");
    println!("blake3: {}", &blake3::hash(b"abc").to_hex()[..8]);
    println!("cxx: {}", bridge::refuse("thanks").unwrap_err());
    println!("cmake and bindgen: {}", unsafe { area(Size { width: 6, height: 7 }) });
}
