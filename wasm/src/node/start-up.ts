// What every conversion in Node loads. The build imports this everywhere, so that it is all one file of the package and
// not a dozen, each of which would take a millisecond of the command's start.
import '../addresses.js';
import '../names.js';
import '../text.js';
import './task.js';
import './to-file.js';
