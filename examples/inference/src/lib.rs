//! One convolution, computed by C code and by each runtime whose feature is on.

pub mod model;
#[cfg(feature = "onnx-runtime")]
pub mod onnx_runtime;
#[cfg(feature = "python")]
mod python;
#[cfg(any(feature = "trtx-runtime", feature = "trtx-runtime-mock"))]
pub mod tensorrt;

mod ffi {
    include!(concat!(env!("OUT_DIR"), "/reference.rs"));
}

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What the model must compute for `image`.
pub fn reference(image: &model::Image) -> Vec<f32> {
    let mut out = vec![0.0; model::OUT_SIDE * model::OUT_SIDE];
    // SAFETY: the three buffers have the sizes that the sides imply.
    unsafe {
        ffi::reference_convolve(
            image.as_ptr(),
            model::SIDE,
            model::KERNEL.as_ptr(),
            model::KERNEL_SIDE,
            out.as_mut_ptr(),
        );
    }
    out
}

#[test]
fn the_reference_matches_sums_worked_on_paper() {
    assert_eq!(reference(&model::ramp()), [303.0, 348.0, 483.0, 528.0]);
}
