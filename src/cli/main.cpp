#include <algorithm>

#include "cli/command.h"
#include "platform/atomic_file.h"
#include "platform/process.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words = usp::start_command(argc, argv);
  usp::before_interruption(usp::remove_unfinished_outputs, "\nunspeckle: interrupted\n");
  std::vector<const char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](const std::string& word) { return word.c_str(); });
  return usp::cli::run(arguments);
}
