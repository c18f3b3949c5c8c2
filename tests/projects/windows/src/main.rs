#![allow(non_camel_case_types)]

#[cfg(feature = "generates")]
include!(concat!(env!("OUT_DIR"), "/point.rs"));

fn main() {
    #[cfg(feature = "generates")]
    {
        println!("point has {} bytes", size_of::<point>());
        println!("{}", include_str!(concat!(env!("OUT_DIR"), "/event.rs")));
    }
    #[cfg(feature = "links-ort")]
    // SAFETY: ONNX Runtime returns pointers to static data.
    unsafe {
        let version = ((*ort::sys::OrtGetApiBase()).GetVersionString)();
        println!("linked ONNX Runtime {:?}", std::ffi::CStr::from_ptr(version));
    }
    #[cfg(feature = "opens-ort")]
    {
        let _environment = ort::init().build().unwrap();
        println!("opened {}", ort::info());
    }
    if std::env::args().any(|argument| argument == "--wait") {
        println!("waiting");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}
