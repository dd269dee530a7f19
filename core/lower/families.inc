// Each family's file defines `void add_<name>(Table&)`. The title heads its part of docs/ops.md.
FAMILY(plumbing, "Graph plumbing")

// Elementwise, shapes, reductions, matrices

// Neural networks

// Control flow, lists, recurrent cells

// Images, sound, quantisation, random numbers, sparse tensors, strings

