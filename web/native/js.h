// JavaScript's values as C++ sees them, and functions that JavaScript can call. src/module.ts is the other side.
// Emscripten's own bindings and glue would be a third of the download.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace usp::js {

// A reference to a value, good until the exported function returns. Reading coerces as JavaScript does.
// Keys must be string literals, because JavaScript knows them by their addresses.
class Value {
 public:
  using Field = std::pair<const char*, Value>;

  Value() = default;  // undefined

  // NOLINTBEGIN(google-explicit-constructor): results are written as JavaScript would write them
  Value(std::floating_point auto number) : Value(from_number(number)) {}
  Value(std::integral auto number) : Value(from_number(static_cast<double>(number))) {}
  Value(bool truth);
  Value(std::string_view text);
  Value(const char* text) : Value(std::string_view(text)) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  static Value object(std::initializer_list<Field> fields);
  template <std::ranges::range Items>
  static Value array(const Items& items, const auto& convert) {
    const Value list = empty_array();
    for (const auto& item : items) list.push(convert(item));
    return list;
  }
  static Value empty_array();
  void push(Value item) const;
  // A Uint8Array with a buffer of its own.
  static Value copy_of(std::span<const std::byte> bytes);
  // A Uint8Array over the module's memory, good until the next call into the module.
  static Value view_of(std::span<const std::byte> bytes);

  // False for undefined and null.
  [[nodiscard]] bool present() const { return index_ != 0; }
  [[nodiscard]] Value operator[](const char* key) const;
  [[nodiscard]] Value at(int index) const;
  [[nodiscard]] int length() const { return (*this)["length"].integer(); }

  [[nodiscard]] double number() const;
  [[nodiscard]] int integer() const;  // saturates; NaN is 0
  [[nodiscard]] bool truth() const { return present() && number() != 0; }
  template <class T>
  [[nodiscard]] std::optional<T> optional() const {
    return present() ? std::optional(static_cast<T>(number())) : std::nullopt;
  }
  template <class T>
  [[nodiscard]] T* address() const {
    return reinterpret_cast<T*>(static_cast<uintptr_t>(number()));  // NOLINT(performance-no-int-to-ptr)
  }
  [[nodiscard]] std::string text() const;
  // Of a typed array.
  [[nodiscard]] std::vector<std::byte> bytes() const;

  // JavaScript owns the object from now on, and gives it to the exported `destroy` in the end.
  template <class T, class... Arguments>
  static Value make(Arguments&&... arguments) {
    return reinterpret_cast<uintptr_t>(static_cast<Owned*>(new Box<T>(std::forward<Arguments>(arguments)...)));
  }
  template <class T>
  [[nodiscard]] T& as() const {
    return static_cast<Box<T>*>(address<Owned>())->object;
  }
  void destroy() const { delete address<Owned>(); }

  // Gives `body` the array of the call's arguments, and hands what it returns or throws to the caller.
  static void answer(Value (*body)(Value arguments));

 private:
  struct Owned {
    virtual ~Owned() = default;
  };
  template <class T>
  struct Box final : Owned {
    template <class... Arguments>
    explicit Box(Arguments&&... arguments) : object(std::forward<Arguments>(arguments)...) {}
    T object;
  };

  static Value at_index(int index);
  static Value from_number(double number);

  int index_ = 0;  // into the call's table of values
};

}  // namespace usp::js

#ifdef __wasm__
#define USP_JS_NAMED(name) __attribute__((export_name(#name)))
#else  // for clang-tidy
#define USP_JS_NAMED(name)
#endif

// Defines a function for Module.call: USP_JS_FUNCTION(add) { return in.at(0).number() + in.at(1).number(); }
#define USP_JS_FUNCTION(name)                                                                \
  static ::usp::js::Value name##_body(::usp::js::Value in);                                  \
  extern "C" USP_JS_NAMED(name) void usp_##name() { ::usp::js::Value::answer(name##_body); } \
  static ::usp::js::Value name##_body([[maybe_unused]] ::usp::js::Value in)
