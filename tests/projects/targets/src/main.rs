//! Calls C, and with its features C++, a library that CMake builds, and what bindgen has read.
#![allow(non_camel_case_types)]
use std::ffi::{c_char, CStr};

extern "C" {
    fn in_c(number: i32) -> *const c_char;
    #[cfg(feature = "cxx")]
    fn in_cxx() -> *const c_char;
    #[cfg(feature = "cmake")]
    fn by_cmake() -> *const c_char;
}

#[cfg(feature = "bindgen")]
include!(concat!(env!("OUT_DIR"), "/sizes.rs"));

fn say(text: *const c_char) {
    println!("{}", unsafe { CStr::from_ptr(text) }.to_str().unwrap());
}

fn main() {
    say(unsafe { in_c(49) });
    #[cfg(feature = "cxx")]
    say(unsafe { in_cxx() });
    #[cfg(feature = "cmake")]
    say(unsafe { by_cmake() });
    #[cfg(feature = "bindgen")]
    println!("bindgen: {}", LONG_SIZE as usize == size_of::<std::ffi::c_long>() && END == -1);
}
