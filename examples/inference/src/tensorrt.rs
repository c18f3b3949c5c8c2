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

/// An engine of the model. Building for a named GPU needs none; `kCURRENT` asks the driver.
#[cfg(not(feature = "trtx-runtime-mock"))]
pub fn engine(target: trtx::ComputeCapability) -> Result<Vec<u8>> {
    let logger = trtx::Logger::stderr()?;
    let mut builder = trtx::Builder::new(&logger)?;
    let onnx = crate::model::encode();
    let mut parser = trtx::OnnxParser::new(builder.create_network(0)?, &logger)?;
    parser.parse(&onnx)?;
    let mut config = builder.create_config()?;
    config.set_nb_compute_capabilities(1)?;
    config.set_compute_capability(target, 0)?;
    let engine = builder.build_serialized_network(parser.network_mut(), &mut config)?;
    Ok(engine.to_vec())
}

/// Whether the driver is there and has a GPU for us. Without a driver, trtx's buffers panic.
#[cfg(not(feature = "trtx-runtime-mock"))]
pub fn has_gpu() -> bool {
    // SAFETY: this is the driver's own library, and cuInit takes one integer.
    unsafe {
        let Ok(driver) = libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) else {
            return false;
        };
        let driver = std::mem::ManuallyDrop::new(driver); // it starts threads, so it must stay loaded
        driver.get::<extern "C" fn(u32) -> i32>("cuInit").is_ok_and(|init| init(0) == 0)
    }
}

/// Runs the model on the first GPU. The engine is built for that GPU, since the default targets leave out Turing.
#[cfg(not(feature = "trtx-runtime-mock"))]
pub fn convolve(image: &crate::model::Image) -> Result<Vec<f32>> {
    let pixels: Vec<u8> = image.iter().flat_map(|pixel| pixel.to_ne_bytes()).collect();
    let mut result = vec![0; crate::model::OUT_SIDE.pow(2) * size_of::<f32>()];
    let (mut input, output) = (trtx::DeviceBuffer::new(pixels.len())?, trtx::DeviceBuffer::new(result.len())?);
    input.copy_from_host(&pixels)?;

    let logger = trtx::Logger::stderr()?;
    let mut runtime = trtx::Runtime::new(&logger)?;
    let mut engine = runtime.deserialize_cuda_engine(&engine(trtx::ComputeCapability::kCURRENT)?)?;
    let mut context = engine.create_execution_context()?;
    // SAFETY: both buffers have their tensors' sizes, and live until the GPU has finished.
    unsafe {
        context.set_tensor_address("image", input.as_ptr())?;
        context.set_tensor_address("out", output.as_ptr())?;
        context.enqueue_v3(trtx::default_stream())?;
    }
    trtx::synchronize()?;
    output.copy_to_host(&mut result)?;
    Ok(result.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect())
}

#[test]
fn it_loads() {
    let expected = if cfg!(feature = "trtx-runtime-mock") { "mock" } else { "1.6." };
    assert!(version().unwrap().starts_with(expected));
}
