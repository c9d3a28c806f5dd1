// A command's dealings with its process.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace usp {

// The first call of main(). Gives the arguments, the program's name first, with paths in the form of platform/path.h.
// From here on a limit on file size is an error like a full disk.
std::vector<std::string> start_command(int count, char** arguments);

// A handler may do only what is safe in a signal's. A signal that the parent has ignored, as nohup does, stays so.
using Handler = void (*)() noexcept;
// On Ctrl-C or another request to end, runs `handler`, prints `message` to stderr, and ends as that request would have.
void before_interruption(Handler handler, const char* message);
// On Ctrl-C, runs `handler` and goes on.
void catch_ctrl_c(Handler handler);

// Whether it shows what is written, and understands ANSI's escape sequences.
bool is_terminal(std::FILE* stream);

}  // namespace usp
