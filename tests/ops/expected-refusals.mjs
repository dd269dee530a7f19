// The cases that need a newer opset than the default, with their variants. All are of ops on strings.
export const REFUSED_AT_DEFAULT_OPSET = {
  truth_of_string: ['fixed', 'rank'],
  Add_3: ['fixed', 'sizes', 'rank'],
  StringJoin_1: ['fixed', 'sizes', 'rank'],
  ReduceJoin_1: ['fixed', 'sizes'],
  ReduceJoin_2: ['fixed', 'sizes'],
  StringSplitV2_1: ['fixed', 'sizes', 'rank'],
  StringSplitV2_2: ['fixed', 'sizes', 'rank'],
  StringSplitV2_3: ['fixed', 'sizes', 'rank'],
  StaticRegexFullMatch_1: ['fixed', 'sizes', 'rank'],
};
