//! The ONNX model: a 3x3 kernel over a 4x4 image.

use prost::Message;

mod onnx {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

pub const SIDE: usize = 4;
pub const KERNEL_SIDE: usize = 3;
pub const OUT_SIDE: usize = SIDE - KERNEL_SIDE + 1;
pub const KERNEL: [f32; KERNEL_SIDE * KERNEL_SIDE] = [1., 2., 3., 4., 5., 6., 7., 8., 9.];
const FLOAT: i32 = 1;

pub type Image = [f32; SIDE * SIDE];

/// The image 0, 1, 2, ... 15.
pub fn ramp() -> Image {
    std::array::from_fn(|index| index as f32)
}

/// The model as an `.onnx` file's bytes. Its input is `image` and its output is `out`.
pub fn encode() -> Vec<u8> {
    let graph = onnx::Graph {
        name: "convolution".into(),
        node: vec![onnx::Node {
            op_type: "Conv".into(),
            input: vec!["image".into(), "kernel".into()],
            output: vec!["out".into()],
        }],
        initializer: vec![onnx::Tensor {
            name: "kernel".into(),
            dims: square(KERNEL_SIDE).into(),
            data_type: FLOAT,
            float_data: KERNEL.into(),
        }],
        input: vec![value("image", SIDE)],
        output: vec![value("out", OUT_SIDE)],
    };
    let opset_import = vec![onnx::OperatorSet { version: 17 }];
    onnx::Model { ir_version: 8, graph: Some(graph), opset_import }.encode_to_vec()
}

fn square(side: usize) -> [i64; 4] {
    [1, 1, side as i64, side as i64]
}

fn value(name: &str, side: usize) -> onnx::Value {
    let dim = square(side).map(|dim_value| onnx::Dimension { dim_value }).into();
    let tensor = onnx::TensorType { elem_type: FLOAT, shape: Some(onnx::Shape { dim }) };
    onnx::Value { name: name.into(), r#type: Some(onnx::Type { tensor_type: Some(tensor) }) }
}
