//! The model on TensorRT-RTX, or on trtx's mock of it.

use crate::Result;

/// The version that the loaded library reports. Loading it needs no GPU.
#[cfg(not(feature = "trtx-runtime-mock"))]
pub fn version() -> Result<String> {
    trtx::dynamically_load_tensorrt(None::<String>)?;
    // SAFETY: these functions take nothing and return a number; the library is the one that trtx has just loaded.
    unsafe {
        let (major, minor) = (trtx_sys::get_tensorrt_major_version(), trtx_sys::get_tensorrt_minor_version());
        let library = libloading::Library::new(match cfg!(windows) {
            true => format!("tensorrt_rtx_{major}_{minor}.dll"),
            false => format!("libtensorrt_rtx.so.{major}"),
        })?;
        let mut parts = Vec::new();
        for part in ["Major", "Minor", "Patch", "Build"] {
            let get = library.get::<extern "C" fn() -> i32>(format!("getInferLib{part}Version"))?;
            parts.push(get().to_string());
        }
        Ok(parts.join("."))
    }
}

#[cfg(feature = "trtx-runtime-mock")]
pub fn version() -> Result<String> {
    trtx::Builder::new(&trtx::Logger::stderr()?)?;
    Ok("mock".into())
}

#[test]
fn it_loads() {
    let expected = if cfg!(feature = "trtx-runtime-mock") { "mock" } else { "1.6." };
    assert!(version().unwrap().starts_with(expected));
}
