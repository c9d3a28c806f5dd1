// A library calls abort() and write() through its table of imports, whose two entries are pointed here. Rust has by
// then unwound the frames below the C function that was called, and so released their locks. Leaving by longjmp would
// spare the other thread, but Rust would take the caller's thread to be panicking ever after, and free nothing on it.
#include "platform/abort_guard.h"

#ifdef __linux__
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace usp {
namespace {

// A frame's calls are short and come close together, and sleeping between them would add a tenth to a quick frame.
void spin_briefly(const auto& is_ready) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (!is_ready() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

// A thread that makes one call at a time. None is ever destroyed, since a device may be released from a static's
// destructor.
class Guard {
 public:
  static inline thread_local Guard* of_this_thread = nullptr;

  Guard() {
    printed_.reserve(kMostPrinted);
    std::thread([this] { serve(); }).detach();
  }

  // False if the call aborted, after which this can make no other.
  bool run(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    printed_.clear();
    work_ = &work;
    changed_.notify_one();
    lock.unlock();
    const auto is_done = [&] { return work_ == nullptr; };
    spin_briefly(is_done);
    lock.lock();
    changed_.wait(lock, is_done);
    return !has_aborted_;
  }

  [[nodiscard]] const std::string& printed() const { return printed_; }
  void print(std::string_view text) { printed_ += text.substr(0, kMostPrinted - printed_.size()); }

  [[noreturn]] void give_up() {
    has_aborted_ = true;
    finish();
    while (true) pause();
  }

 private:
  static constexpr size_t kMostPrinted = 4096;

  [[noreturn]] void serve() {
    of_this_thread = this;
    while (true) {
      const auto has_work = [&] { return work_ != nullptr; };
      spin_briefly(has_work);
      std::unique_lock lock(mutex_);
      changed_.wait(lock, has_work);
      lock.unlock();
      (*work_)();
      finish();
    }
  }

  void finish() {
    {
      const std::lock_guard lock(mutex_);
      work_ = nullptr;
    }
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<const std::function<void()>*> work_ = nullptr;
  bool has_aborted_ = false;
  std::string printed_;
};

// What the entries held before, which may be another copy of this code.
std::atomic<void (*)()> earlier_abort = std::abort;
std::atomic<ssize_t (*)(int, const void*, size_t)> earlier_write = write;

void guarded_abort() { Guard::of_this_thread != nullptr ? Guard::of_this_thread->give_up() : earlier_abort.load()(); }

ssize_t guarded_write(int file, const void* bytes, size_t count) {
  if (Guard::of_this_thread == nullptr || file != STDERR_FILENO) return earlier_write.load()(file, bytes, count);
  Guard::of_this_thread->print({static_cast<const char*>(bytes), count});
  return static_cast<ssize_t>(count);
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
class LoadedModule {
 public:
  explicit LoadedModule(const dl_phdr_info& module)
      : base_(module.dlpi_addr), segments_(module.dlpi_phdr, module.dlpi_phnum) {}

  [[nodiscard]] bool holds(uintptr_t address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address - base_ - segment.p_vaddr < segment.p_memsz;
    });
  }

  template <class Function>
  void redirect(std::string_view name, Function* replacement, std::atomic<Function*>& earlier) const {
    for (const auto& [table, bytes] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
      for (const Elf64_Rela& relocation :
           std::span(table_at<Elf64_Rela>(table), value_of(bytes) / sizeof(Elf64_Rela))) {
        const Elf64_Sym& symbol = table_at<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        if (table_at<char>(DT_STRTAB) + symbol.st_name != name) continue;
        const uintptr_t entry = base_ + relocation.r_offset;
        // One that points into the module itself has not been bound yet.
        if (Function* bound = *reinterpret_cast<Function**>(entry); !holds(reinterpret_cast<uintptr_t>(bound)))
          earlier = bound;
        store(entry, replacement);
      }
    }
  }

 private:
  [[nodiscard]] const Elf64_Phdr* segment_of(Elf64_Word type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found != segments_.end() ? &*found : nullptr;
  }

  [[nodiscard]] uintptr_t value_of(Elf64_Sxword tag) const {
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + segment_of(PT_DYNAMIC)->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  // glibc has added the base to these addresses, and musl has not.
  template <class Entry>
  [[nodiscard]] const Entry* table_at(Elf64_Sxword tag) const {
    const uintptr_t address = value_of(tag);
    return reinterpret_cast<const Entry*>(address < base_ ? base_ + address : address);
  }

  // The loader has made the whole pages of the RELRO segment read-only.
  template <class Function>
  void store(uintptr_t entry, Function* function) const {
    const auto page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    const auto page_of = [&](uintptr_t address) { return address / page_bytes * page_bytes; };
    const Elf64_Phdr* relro = segment_of(PT_GNU_RELRO);
    const bool is_protected = relro != nullptr && entry >= page_of(base_ + relro->p_vaddr) &&
                              entry < page_of(base_ + relro->p_vaddr + relro->p_memsz);
    void* page = reinterpret_cast<void*>(page_of(entry));
    if (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref(*reinterpret_cast<Function**>(entry)) = function;
    if (is_protected) mprotect(page, page_bytes, PROT_READ);
  }

  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void watch_for_aborts(const void* function) {
  const auto redirect_if_it_holds = [](dl_phdr_info* info, size_t /*size*/, void* address) {
    const LoadedModule module(*info);
    if (!module.holds(reinterpret_cast<uintptr_t>(address))) return 0;
    module.redirect("abort", guarded_abort, earlier_abort);
    module.redirect("write", guarded_write, earlier_write);
    return 1;
  };
  dl_iterate_phdr(redirect_if_it_holds, const_cast<void*>(function));
}

std::optional<std::string> run_guarded(const std::function<void()>& work) {
  static std::mutex mutex;
  static auto& idle = *new std::vector<Guard*>;
  std::unique_lock lock(mutex);
  if (idle.empty()) idle.push_back(new Guard);
  Guard* guard = idle.back();
  idle.pop_back();
  lock.unlock();

  if (!guard->run(work)) return guard->printed();
  std::fputs(guard->printed().c_str(), stderr);  // which was only a log
  lock.lock();
  idle.push_back(guard);
  return std::nullopt;
}

}  // namespace usp
#else
void usp::watch_for_aborts(const void* /*function*/) {}

std::optional<std::string> usp::run_guarded(const std::function<void()>& work) {
  work();
  return std::nullopt;
}
#endif
