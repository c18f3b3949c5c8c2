//! The Python module. It says nothing about where ONNX Runtime or TensorRT-RTX is.

#[pyo3::pymodule]
mod inference {
    use pyo3::prelude::*;

    use crate::model::Image;

    /// Convolve a 4x4 image, given as 16 numbers, in C.
    #[pyfunction]
    fn reference(image: Image) -> Vec<f32> {
        crate::reference(&image)
    }

    /// The same, on ONNX Runtime.
    #[cfg(feature = "onnx-runtime")]
    #[pyfunction]
    fn convolve(image: Image) -> PyResult<Vec<f32>> {
        raised(crate::onnx_runtime::convolve(&image))
    }

    /// The version that the loaded TensorRT-RTX reports.
    #[cfg(any(feature = "trtx-runtime", feature = "trtx-runtime-mock"))]
    #[pyfunction]
    fn tensorrt_version() -> PyResult<String> {
        raised(crate::tensorrt::version())
    }

    #[cfg(any(feature = "onnx-runtime", feature = "trtx-runtime", feature = "trtx-runtime-mock"))]
    fn raised<T>(result: crate::Result<T>) -> PyResult<T> {
        result.map_err(|error| pyo3::exceptions::PyRuntimeError::new_err(error.to_string()))
    }
}
