// The writers of the Lite ops that are more than one of TensorFlow's under another name.
#pragma once

#include "read/tflite/operation.h"

namespace pb2onnx::tflite {

// layers.cpp
Values conv_2d(Operation& op);
Values depthwise_conv_2d(Operation& op);
Values conv_3d(Operation& op);
Values transpose_conv(Operation& op);
Values conv_3d_transpose(Operation& op);
Values fully_connected(Operation& op);
Values embedding_lookup(Operation& op);
Values pool_2d(Operation& op);
Values l2_pool_2d(Operation& op);

// plain_ops.cpp
Values concatenation(Operation& op);
Values same_numbers(Operation& op);
Values densify(Operation& op);
Values cast(Operation& op);
Values l2_normalization(Operation& op);
Values relu_n1_to_1(Operation& op);
Values relu_0_to_1(Operation& op);
Values prelu(Operation& op);
Values hard_swish(Operation& op);
Values gelu(Operation& op);
Values softmax(Operation& op);
Values reshape(Operation& op);
Values pad(Operation& op);
Values mirror_pad(Operation& op);
Values gather(Operation& op);
Values with_scalar_second(Operation& op);
Values strided_slice(Operation& op);
Values dynamic_update_slice(Operation& op);
Values non_max_suppression(Operation& op);

// recurrent.cpp
Values lstm(Operation& op);
Values sequence_lstm(Operation& op);
Values bidirectional_lstm(Operation& op);
Values rnn(Operation& op);
Values sequence_rnn(Operation& op);
Values bidirectional_rnn(Operation& op);
Values svdf(Operation& op);

// control.cpp
Values if_op(Operation& op);
Values while_op(Operation& op);
Values call_once(Operation& op);
Values composite(Operation& op);
Values var_handle(Operation& op);
Values read_variable(Operation& op);
Values assign_variable(Operation& op);
Values hashtable(Operation& op);
Values hashtable_import(Operation& op);
Values hashtable_look_up(Operation& op);

// xla.cpp
Values dilate(Operation& op);
Values reduce_window(Operation& op);
Values xla_pad(Operation& op);
Values xla_reduce_window(Operation& op);
Values xla_gather(Operation& op);
Values xla_scatter(Operation& op);

// flex.cpp
Values flex(Operation& op);
// The numbers of a FlexBuffer map, as floats.
Attributes custom_numbers(const Operation& op);

// detection.cpp
Values detection_post_process(Operation& op);

// mediapipe.cpp
Values max_pool_with_argmax(Operation& op);
Values max_unpool(Operation& op);
Values transpose_conv_with_bias(Operation& op);

}  // namespace pb2onnx::tflite
