//! Opens an ONNX model on TensorRT-RTX, and fails rather than fall back to the CPU.
//! Usage: nox -s run -- MODEL.onnx

use std::{env, error::Error};

use ort::session::Session;

const PROVIDER: &str = "NvTensorRTRTXExecutionProvider";

fn main() -> Result<(), Box<dyn Error>> {
    let model = env::args_os().nth(1).ok_or("name an ONNX model")?;
    let plugin = env::var_os("ORT_NVRTX_PLUGIN_PATH").ok_or("ORT_NVRTX_PLUGIN_PATH is not set")?;

    let environment = ort::init().build()?;
    environment.register_ep_library(PROVIDER, plugin)?;
    println!("registered {PROVIDER}");

    let devices: Vec<_> =
        environment.devices().filter(|device| device.ep().is_ok_and(|name| name == PROVIDER)).collect();
    if devices.is_empty() {
        return Err("TensorRT-RTX finds no GPU that it can use".into());
    }
    let session = Session::builder(&environment)?.with_devices(devices, None)?.commit_from_file(model)?;
    println!("the model is ready on the GPU, with {} inputs", session.inputs().len());
    Ok(())
}
