// The program that makes one call for `gpuship abi`. It is C++11, since the user's flags decide.
// What follows it defines gpuship_caller::functions, or names a shared library.
//   caller FOLDER LIBRARY SYMBOL registers|memory ARGUMENT...
// Its output is "ready", then a line that says how the call ended, then the text, if any.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <exception>
#include <new>
#include <string>

// An object with CUDA code registers it before main, and here there is no runtime to take it.
extern "C" {
#define GPUSHIP_STUB(name)                                    \
  __attribute__((weak)) void* gpuship##name() __asm__(#name); \
  void* gpuship##name() {                                     \
    static void* handle[8];                                   \
    return handle;                                            \
  }
#ifdef GPUSHIP_STUBS
GPUSHIP_STUB(__cudaRegisterFatBinary)
GPUSHIP_STUB(__cudaRegisterFatBinaryEnd)
GPUSHIP_STUB(__cudaUnregisterFatBinary)
GPUSHIP_STUB(__cudaRegisterFunction)
GPUSHIP_STUB(__cudaRegisterVar)
GPUSHIP_STUB(__cudaRegisterManagedVar)
GPUSHIP_STUB(__hipRegisterFatBinary)
GPUSHIP_STUB(__hipUnregisterFatBinary)
GPUSHIP_STUB(__hipRegisterFunction)
GPUSHIP_STUB(__hipRegisterVar)
#endif
}

namespace gpuship_caller {

typedef unsigned long long Word;

struct Entry {
  const char* symbol;
  void (*address)();
};
extern const Entry functions[];

struct Registers {
  Word first, second;
};

// Its copy constructor has it returned through a hidden pointer, as a std::string is.
struct Memory {
  Memory(const Memory&);
  Word words[8192];
};

int report = -1;

void say(const std::string& text) {
  if (write(report, text.data(), text.size()) < 0) _exit(3);
}

// The kernel refuses an address that a plain read would crash on.
bool text_at(Word address, std::string& text) {
  int ends[2];
  if (pipe(ends) != 0) return false;
  text.clear();
  char c = 1;
  while (text.size() < 4096 && write(ends[1], (const char*)address + text.size(), 1) == 1 &&
         read(ends[0], &c, 1) == 1 && (c >= ' ' || c == '\n' || c == '\t') && c != 127)
    text += c;
  close(ends[0]);
  close(ends[1]);
  return c == 0;
}

std::string describe(const Registers& result) {
  std::string text;
  const std::string number = std::to_string(result.first) + "\n";
  if (text_at(result.first, text)) return "pointer " + number + text;
  if (result.first > 0 && text_at(result.second, text) && text.size() == result.first)
    return "view " + number + text;
  return "number " + number;
}

// Both of libstdc++'s strings begin with the pointer; libc++ has it last, or the text in place.
std::string describe(const Memory& result) {
  std::string text;
  const Word start = (Word)result.words;
  const bool found =
      text_at(result.words[0], text) ||
      ((result.words[0] & 1) != 0
           ? text_at(result.words[2], text) && text.size() == result.words[1]
           : text_at(start + 1, text) && text.size() == (result.words[0] & 0xFF) / 2);
  return found ? "string 0\n" + text : "object 0\n";
}

// A function that wants a hidden pointer must crash here, since that is how gpuship tells. x86-64
// passes it as the first argument, but aarch64 in x8, which may happen to hold a good address.
#ifdef __aarch64__
__asm__(
    ".pushsection .text\n.balign 4\n.globl gpuship_clear_x8\n"
    "gpuship_clear_x8: mov x8, #0\nmov x16, x6\nbr x16\n.popsection");
extern "C" Registers gpuship_clear_x8(Word, Word, Word, Word, Word, Word, void (*)(), double,
                                      double, double);
Registers call_for_registers(void (*address)(), const Word* a) {
  return gpuship_clear_x8(a[0], a[1], a[2], a[3], a[4], a[5], address, 0, 0, 0);
}
#else
Registers call_for_registers(void (*address)(), const Word* a) {
  typedef Registers (*Function)(Word, Word, Word, Word, Word, Word, double, double, double);
  return ((Function)address)(a[0], a[1], a[2], a[3], a[4], a[5], 0, 0, 0);
}
#endif

std::string call(void (*address)(), bool memory, const Word* a) {
  try {
    if (!memory) return describe(call_for_registers(address, a));
    typedef Memory (*Function)(Word, Word, Word, Word, Word, Word, double, double, double);
    return describe(*new (calloc(1, sizeof(Memory)))
                        Memory(((Function)address)(a[0], a[1], a[2], a[3], a[4], a[5], 0, 0, 0)));
  } catch (const std::exception& error) {
    return std::string("threw 0\n") + error.what();
  } catch (const std::string& text) {
    return "threw 0\n" + text;
  } catch (const char* text) {
    return std::string("threw 0\n") + text;
  } catch (...) {
    return "threw 0\n";
  }
}

// Before the library's constructors, which may print, crash, write files or look for a GPU.
__attribute__((constructor(101))) void prepare(int /*argc*/, char** argv) {
  report = dup(1);
  dup2(2, 1);
  const rlimit none = {0, 0};
  setrlimit(RLIMIT_CORE, &none);
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  setenv("HIP_VISIBLE_DEVICES", "-1", 1);
  if (chdir(argv[1]) != 0) _exit(3);
}

}  // namespace gpuship_caller

int main(int argc, char** argv) {
  using namespace gpuship_caller;
  void (*address)() = 0;
  for (const Entry* entry = functions; entry->symbol != 0; ++entry) {
    if (strcmp(entry->symbol, argv[3]) == 0) address = entry->address;
  }
  if (argv[2][0] != 0) {
    void* library = dlopen(argv[2], RTLD_LAZY);
    if (library != 0) address = (void (*)())dlsym(library, argv[3]);
    if (address == 0) fprintf(stderr, "%s\n", dlerror());
  }
  if (address == 0) return 3;
  say("ready\n");
  if (argc == 4) _exit(0);

  Word values[6] = {0};
  Word arguments[6] = {0};
  for (int index = 0; index < 6 && index + 5 < argc; ++index) {
    const char* text = argv[index + 5];
    values[index] = (Word)strtoll(text + (text[0] == '&'), 0, 10);
    arguments[index] = text[0] == '&' ? (Word)&values[index] : values[index];
  }
  say(call(address, argv[4][0] == 'm', arguments));
  fflush(0);
  _exit(0);
}
