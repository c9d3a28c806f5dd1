#include "js.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>

#include "base/error.h"

#ifdef __wasm__
#define USP_IMPORT(name) extern "C" __attribute__((import_module("js"), import_name(#name)))
#else
#define USP_IMPORT(name) extern "C"
#endif

// Values are indices into a table that lasts for one call. 0 is undefined, and 1 the arguments.
USP_IMPORT(number) int js_number(double number);
USP_IMPORT(boolean) int js_boolean(bool truth);
USP_IMPORT(text) int js_text(const char* text, size_t bytes);
USP_IMPORT(bytes) int js_bytes(const std::byte* data, size_t bytes, bool copied);
USP_IMPORT(object) int js_object();
USP_IMPORT(array) int js_array();
USP_IMPORT(set) void js_set(int object, const char* key, int value);
USP_IMPORT(push) void js_push(int array, int value);
USP_IMPORT(get) int js_get(int object, const char* key);
USP_IMPORT(at) int js_at(int array, int index);
USP_IMPORT(toNumber) double js_to_number(int value);
USP_IMPORT(toUtf8) int js_to_utf8(int value);
USP_IMPORT(copyOut) void js_copy_out(int array, void* to);
USP_IMPORT(resolve) void js_resolve(int value);
USP_IMPORT(reject) void js_reject(int fault, int message);

namespace usp::js {

Value::Value(bool truth) : index_(js_boolean(truth)) {}
Value::Value(std::string_view text) : index_(js_text(text.data(), text.size())) {}

Value Value::at_index(int index) {
  Value value;
  value.index_ = index;
  return value;
}

Value Value::from_number(double number) { return at_index(js_number(number)); }

Value Value::object(std::initializer_list<Field> fields) {
  const int object = js_object();
  for (const auto& [key, value] : fields) js_set(object, key, value.index_);
  return at_index(object);
}

Value Value::empty_array() { return at_index(js_array()); }
void Value::push(Value item) const { js_push(index_, item.index_); }
Value Value::copy_of(std::span<const std::byte> bytes) { return at_index(js_bytes(bytes.data(), bytes.size(), true)); }
Value Value::view_of(std::span<const std::byte> bytes) { return at_index(js_bytes(bytes.data(), bytes.size(), false)); }

Value Value::operator[](const char* key) const { return at_index(js_get(index_, key)); }
Value Value::at(int index) const { return at_index(js_at(index_, index)); }

double Value::number() const { return js_to_number(index_); }

int Value::integer() const {
  const double value = number();
  return std::isnan(value) ? 0 : static_cast<int>(std::clamp<double>(value, INT_MIN, INT_MAX));
}

std::string Value::text() const {
  const Value utf8 = at_index(js_to_utf8(index_));
  std::string text(utf8.length(), '\0');
  js_copy_out(utf8.index_, text.data());
  return text;
}

std::vector<std::byte> Value::bytes() const {
  std::vector<std::byte> bytes((*this)["byteLength"].integer());
  js_copy_out(index_, bytes.data());
  return bytes;
}

void Value::answer(Value (*body)(Value arguments)) {
  try {
    js_resolve(body(at_index(1)).index_);
  } catch (const Error& error) {
    js_reject(static_cast<int>(error.fault()), Value(error.what()).index_);
  } catch (const std::exception&) {  // all that the standard library throws here is about sizes
    js_reject(static_cast<int>(Fault::kOutOfMemory), Value("WebAssembly is out of memory").index_);
  }
}

USP_JS_FUNCTION(destroy) {
  in.at(0).destroy();
  return {};
}

}  // namespace usp::js
