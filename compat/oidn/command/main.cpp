#include <cstdio>
#include <exception>

#include "oidn/command/denoise.h"
#include "platform/process.h"

// Every failure exits with 1, and so does the help.
int main(int argc, char** argv) {
  using namespace usp::oidn::command;
  try {
    const std::vector<std::string> words = usp::start_command(argc, argv);
    const Options options = parse_options(std::span(words).subspan(1));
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
