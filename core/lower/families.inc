// Each family's file defines `void add_<name>(Table&)`. The title heads its part of docs/ops.md.
FAMILY(plumbing, "Graph plumbing")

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

// Control flow, lists, recurrent cells
FAMILY(branches, "Branches")
FAMILY(loops, "Loops")
FAMILY(lists, "Lists")
FAMILY(cells, "Recurrent cells")
FAMILY(cudnn, "cuDNN layers")

// Images, sound, quantisation, random numbers, sparse tensors, strings

