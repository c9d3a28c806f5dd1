#!/usr/bin/env bash
# Usage: lint.sh format               rewrites all C and C++ code with clang-format
#        lint.sh check JOBS [REGEX]   runs clang-format, ShellCheck, and clang-tidy on the sources that match
# `check` needs the lint preset configured, which `make lint` sees to.
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs a command on the project's files that match the patterns before "--", whether committed yet or not.
on_files() {
  local patterns=() file
  while [[ $1 != -- ]]; do patterns+=("$1") && shift; done
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
    while IFS= read -rd '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done |
    xargs -0 "${@:2}"
}
code=('*.c' '*.cpp' '*.h' '*.hpp')

if [[ $1 == format ]]; then
  on_files "${code[@]}" -- clang-format -i
  exit
fi

status=0
on_files "${code[@]}" -- clang-format --dry-run --Werror || status=1
on_files '*.sh' .ci/run -- shellcheck --external-sources --source-path=SCRIPTDIR || status=1
# The filter drops each file's count of the warnings that were ignored in other projects' headers.
run-clang-tidy -p build/lint -j "$2" -quiet "${@:3}" 2>&1 | sed -uE '/^[0-9]+ warnings? generated/d' || status=1
exit $status
