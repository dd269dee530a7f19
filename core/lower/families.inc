// Each family's file defines `void add_<name>(Table&)`. The title heads its part of docs/ops.md.
FAMILY(plumbing, "Graph plumbing")
FAMILY(imported, "Inputs, calls and variables")

// Elementwise, shapes, reductions, matrices
FAMILY(arithmetic, "Elementwise")
FAMILY(functions, "Elementwise")
FAMILY(logic, "Elementwise")
FAMILY(shapes, "Shapes and indexing")
FAMILY(joining, "Shapes and indexing")
FAMILY(slicing, "Shapes and indexing")
FAMILY(indexing, "Shapes and indexing")
FAMILY(bitcast, "Shapes and indexing")
FAMILY(reductions, "Reductions, segments and order")
FAMILY(segments, "Reductions, segments and order")
FAMILY(ordering, "Reductions, segments and order")
FAMILY(matmul, "Matrices")
FAMILY(activations, "Neural networks")

// Neural networks
FAMILY(convolution, "Convolution")
FAMILY(pooling, "Pooling")
FAMILY(patches, "Patches and morphology")
FAMILY(normalisation, "Bias and normalisation")
FAMILY(blocks, "Space, depth and batch")
FAMILY(resize, "Resizing")
FAMILY(resample, "Resizing with wider filters")
FAMILY(fused, "Ops fused by TensorFlow's optimisers")

// Control flow, lists, recurrent cells
FAMILY(branches, "Branches")
FAMILY(loops, "Loops")
FAMILY(lists, "Lists")
FAMILY(cells, "Recurrent cells")
FAMILY(cudnn, "cuDNN layers")

// No ops of TensorFlow: docs/ops.md lists Lite's own in their place.
FAMILY(lite, "TensorFlow Lite")

// Images, sound, quantisation, random numbers, sparse tensors, strings
FAMILY(einsum, "Matrices")
FAMILY(diagonals, "Matrices")
FAMILY(linear_algebra, "Matrices")
FAMILY(colour, "Images and detection")
FAMILY(warps, "Images and detection")
FAMILY(detection, "Images and detection")
FAMILY(random_crop, "Images and detection")
FAMILY(complex_numbers, "Sound and complex numbers")
FAMILY(fourier, "Sound and complex numbers")
FAMILY(audio, "Sound and complex numbers")
FAMILY(quantisation, "Quantisation")
FAMILY(eight_bit, "Quantisation")
FAMILY(random, "Random numbers")
FAMILY(stateless_random, "Random numbers")
FAMILY(sparse, "Sparse and ragged tensors")
FAMILY(ragged, "Sparse and ragged tensors")
FAMILY(strings, "Strings and tables")
FAMILY(editing, "Strings and tables")
FAMILY(as_string, "Strings and tables")
FAMILY(tables, "Strings and tables")
FAMILY(xla, "What jax2tf writes")
FAMILY(gradients, "Gradients")
FAMILY(impossible_ops, "What ONNX cannot express")

