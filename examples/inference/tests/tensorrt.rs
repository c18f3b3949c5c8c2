#![cfg(all(feature = "trtx-runtime", not(feature = "trtx-runtime-mock")))]

use inference::tensorrt;

#[test]
fn an_engine_for_turing_builds_with_no_gpu() {
    assert!(!tensorrt::engine(trtx::ComputeCapability::kSM75).unwrap().is_empty());
}

#[test]
#[cfg(feature = "onnx-runtime")]
#[cfg_attr(not(feature = "gpu"), ignore = "needs a GPU: run `nox -s gpu`")]
fn the_gpu_agrees_with_onnx_runtime_on_the_cpu() {
    assert!(tensorrt::has_gpu(), "CUDA finds no GPU");
    let image = inference::model::ramp();
    let (gpu, cpu) = (tensorrt::convolve(&image).unwrap(), inference::onnx_runtime::convolve(&image).unwrap());
    assert_eq!(gpu.len(), cpu.len());
    // A GPU may multiply in TF32, which keeps ten bits.
    assert!(gpu.iter().zip(&cpu).all(|(gpu, cpu)| (gpu - cpu).abs() <= cpu.abs() * 2e-3), "{gpu:?} is not {cpu:?}");
}
