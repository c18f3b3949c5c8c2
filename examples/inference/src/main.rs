use inference::{model, Result};

fn main() -> Result<()> {
    let image = model::ramp();
    println!("reference:    {:?}", inference::reference(&image));
    #[cfg(feature = "onnx-runtime")]
    println!("ONNX Runtime: {:?}", inference::onnx_runtime::convolve(&image)?);
    #[cfg(any(feature = "trtx-runtime", feature = "trtx-runtime-mock"))]
    println!("TensorRT-RTX: {}", inference::tensorrt::version()?);
    #[cfg(all(feature = "trtx-runtime", not(feature = "trtx-runtime-mock")))]
    match inference::tensorrt::has_gpu() {
        true => println!("on the GPU:   {:?}", inference::tensorrt::convolve(&image)?),
        false => println!("on the GPU:   not run, since CUDA finds no GPU"),
    }
    Ok(())
}
