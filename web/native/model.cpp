#include "model/model.h"
#include "js.h"
namespace usp {
USP_JS_FUNCTION(modelFromTza) { return js::Value::make<Model>(std::make_shared<TensorArchive>(in.at(0).bytes())); }
}  // namespace usp
