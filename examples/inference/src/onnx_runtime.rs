//! The model on ONNX Runtime's CPU provider.

use ort::{session::Session, value::Tensor};

use crate::{model, Result};

pub fn convolve(image: &model::Image) -> Result<Vec<f32>> {
    let environment = ort::init().build()?;
    let mut session = Session::builder(&environment)?.commit_from_memory(&model::encode())?;
    let input = Tensor::from_array(([1, 1, model::SIDE, model::SIDE], image.to_vec()))?;
    let outputs = session.run(ort::inputs!["image" => input])?;
    Ok(outputs["out"].try_extract_tensor::<f32>()?.1.to_vec())
}

#[test]
fn it_agrees_with_the_reference() {
    assert_eq!(convolve(&model::ramp()).unwrap(), crate::reference(&model::ramp()));
}
