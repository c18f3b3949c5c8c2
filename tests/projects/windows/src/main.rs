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
    #[cfg(feature = "directml")]
    print_directml();
    if std::env::args().any(|argument| argument == "--wait") {
        println!("waiting");
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
}

/// Says whether the runtime lists DirectML, and which DirectML.dll a request by name gets.
#[cfg(feature = "directml")]
fn print_directml() {
    use ort::ep::ExecutionProvider;

    #[link(name = "kernel32", kind = "raw-dylib")]
    extern "system" {
        fn LoadLibraryA(name: *const u8) -> usize;
        fn GetModuleFileNameW(module: usize, path: *mut u16, length: u32) -> u32;
    }
    println!("lists DirectML: {}", ort::ep::DirectML::is_available().unwrap());
    let mut path = [0; 999];
    // SAFETY: the name ends in a zero, and the length is the buffer's.
    let length = unsafe { GetModuleFileNameW(LoadLibraryA(b"DirectML.dll\0".as_ptr()), path.as_mut_ptr(), 999) };
    println!("loads {}", String::from_utf16_lossy(&path[..length as usize]));
}

#[test]
fn the_same_as_a_test() {
    main()
}
