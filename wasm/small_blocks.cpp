// A large graph takes a great many small blocks, for which malloc and free are slow.
// With one thread, and an instance that lives for one conversion, a free list for each size is all that is needed.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kStep = 16;
// Larger blocks go to malloc, which can use their memory again for any size: touching new memory costs more.
constexpr size_t kLargestBlock = 96;
constexpr size_t kPage = size_t{1} << 16;
constexpr size_t kPagesAtOnce = 16;

struct FreeBlock {
  FreeBlock* next;
};

struct Pool {
  FreeBlock* free = nullptr;
  std::byte* unused = nullptr;
  std::byte* end = nullptr;
};

// By a block's size in steps. A page holds blocks of one size; one that malloc manages has 0.
constinit std::array<Pool, (kLargestBlock / kStep) + 1> pools{};
constinit std::array<uint8_t, (uint64_t{1} << 32) / kPage> steps_in_page{};
constinit Pool spare_pages{};

uint8_t& steps_at(const void* address) { return steps_in_page[reinterpret_cast<uintptr_t>(address) / kPage]; }

void* allocated(void* memory) {
  if (!memory) throw std::bad_alloc();
  return memory;
}

void add_page(size_t steps) {
  if (spare_pages.unused == spare_pages.end) {
    spare_pages.unused = static_cast<std::byte*>(allocated(std::aligned_alloc(kPage, kPagesAtOnce * kPage)));
    spare_pages.end = spare_pages.unused + (kPagesAtOnce * kPage);
  }
  std::byte* page = spare_pages.unused;
  spare_pages.unused += kPage;
  steps_at(page) = static_cast<uint8_t>(steps);
  pools[steps].unused = page;
  pools[steps].end = page + kPage - (kPage % (steps * kStep));
}

}  // namespace

void* operator new(size_t size) {
  if (size - 1 >= kLargestBlock) return allocated(std::malloc(size));
  const size_t steps = (size + kStep - 1) / kStep;
  Pool& pool = pools[steps];
  if (FreeBlock* block = pool.free) {
    pool.free = block->next;
    return block;
  }
  if (pool.unused == pool.end) add_page(steps);
  pool.unused += steps * kStep;
  return pool.unused - (steps * kStep);
}

void operator delete(void* memory) noexcept {
  if (const size_t steps = steps_at(memory)) {
    pools[steps].free = new (memory) FreeBlock{pools[steps].free};
  } else {
    std::free(memory);
  }
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }
