// Emscripten's C++ library is built for size, and takes seven nested calls to append to a string. The linker prefers
// this copy of the class, which is built for speed.
#include <string>

template class std::basic_string<char>;
