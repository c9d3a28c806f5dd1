#include <csignal>
#include <cstdio>
#include <exception>

#include "oidn/command/denoise.h"

// Every failure exits with 1, and so does the help.
int main(int argc, char** argv) {
  using namespace usp::oidn::command;
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
  try {
    const Options options = parse_options({argv + 1, argv + argc});
    switch (options.action) {
      case Action::kDenoise: denoise(options); return 0;
      case Action::kListDevices: list_devices(); return 0;
      case Action::kHelp: std::fwrite(kUsage.data(), 1, kUsage.size(), stdout);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "Error: %s\n", error.what());
  }
  return 1;
}
