// The cases that need a newer opset than the default, with their variants.
export const REFUSED_AT_DEFAULT_OPSET = {};
