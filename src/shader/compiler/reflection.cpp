#include "shader/compiler/reflection.h"

#include <fmt/core.h>
#include <glslang/MachineIndependent/localintermediate.h>

#include <algorithm>
#include <map>
#include <utility>

#include "shader/compiler/glslang_shader.h"

namespace sonde::shader {
namespace {

using glslang::TIntermSymbol;
using glslang::TType;

std::string plain(const glslang::TString& text) { return {text.data(), text.size()}; }

std::string type_name(const TType& type) {
  if (type.isStruct()) return plain(type.getTypeName());
  if (type.getBasicType() == glslang::EbtSampler) return plain(type.getSampler().getString());
  static const std::map<glslang::TBasicType, const char*> kPrefixes{{glslang::EbtDouble, "d"},
                                                                    {glslang::EbtInt, "i"},
                                                                    {glslang::EbtUint, "u"},
                                                                    {glslang::EbtBool, "b"},
                                                                    {glslang::EbtFloat16, "f16"}};
  const char* prefix = kPrefixes.contains(type.getBasicType()) ? kPrefixes.at(type.getBasicType()) : "";
  if (type.isMatrix()) {
    const bool square = type.getMatrixCols() == type.getMatrixRows();
    return fmt::format("{}mat{}{}", prefix, type.getMatrixCols(),
                       square ? "" : fmt::format("x{}", type.getMatrixRows()));
  }
  return type.isVector() ? fmt::format("{}vec{}", prefix, type.getVectorSize()) : type.getBasicString();
}

std::string instance_name(const TIntermSymbol& symbol) {
  return glslang::IsAnonymous(symbol.getName()) ? "" : plain(symbol.getName());
}

std::string declared_name(const TIntermSymbol& symbol) {
  return plain(symbol.getBasicType() == glslang::EbtBlock ? symbol.getType().getTypeName() : symbol.getName());
}

Varying varying_of(const TType& type, std::string name, bool may_have_location) {
  Varying varying{.type = type_name(type), .name = std::move(name), .block = type.getBasicType() == glslang::EbtBlock};
  const glslang::TQualifier& given = type.getQualifier();
  if (may_have_location && given.hasLocation()) {
    const std::string component = given.hasComponent() ? fmt::format(", component = {}", +given.layoutComponent) : "";
    varying.qualifiers = fmt::format("layout(location = {}{}) ", +given.layoutLocation, component);
  }
  for (const auto& [has, word] : {std::pair<bool, const char*>{given.invariant, "invariant "},
                                  {given.flat, "flat "},
                                  {given.nopersp, "noperspective "},
                                  {given.centroid, "centroid "},
                                  {given.sample, "sample "}}) {
    if (has) varying.qualifiers += word;
  }
  for (int i = 0; type.isArray() && i < type.getArraySizes()->getNumDims(); ++i) {
    const int size = type.getArraySizes()->getDimSize(i);
    varying.array_sizes.push_back(size > 0 ? size : std::max(1, type.getImplicitArraySize()));
  }
  if (!type.isStruct()) return varying;
  for (const glslang::TTypeLoc& member : *type.getStruct()) {
    varying.members.push_back(varying_of(*member.type, plain(member.type->getFieldName()), varying.block));
  }
  return varying;
}

Declaration declaration_of(const TIntermSymbol& symbol) {
  const TType& type = symbol.getType();
  const glslang::TQualifier& given = type.getQualifier();
  Declaration declaration{.name = declared_name(symbol),
                          .type = type_name(type),
                          .is_storage = given.storage == glslang::EvqBuffer,
                          .initialised = !symbol.getConstArray().empty(),
                          .readonly = given.readonly,
                          .writeonly = given.writeonly};
  if (given.hasFormat()) declaration.format = glslang::TQualifier::getLayoutFormatString(given.layoutFormat);
  if (type.getBasicType() != glslang::EbtBlock) return declaration;
  declaration.instance = instance_name(symbol);
  const glslang::TTypeList& members = *type.getStruct();
  for (const glslang::TTypeLoc& member : members) declaration.members.push_back(plain(member.type->getFieldName()));
  declaration.writeonly = declaration.writeonly || std::ranges::all_of(members, [](const glslang::TTypeLoc& member) {
                            return member.type->getQualifier().writeonly;
                          });
  return declaration;
}

bool selects_part(glslang::TOperator op) {
  return op == glslang::EOpIndexDirect || op == glslang::EOpIndexIndirect || op == glslang::EOpIndexDirectStruct ||
         op == glslang::EOpVectorSwizzle;
}

bool is_position(const TIntermSymbol* symbol) {
  if (symbol == nullptr) return false;
  const glslang::TBuiltInVariable built_in = symbol->getQualifier().builtIn;
  return built_in == glslang::EbvGlobalInvocationId || built_in == glslang::EbvWorkGroupId;
}

// Notes what the code does with each declaration.
class UseFinder : public glslang::TIntermTraverser {
 public:
  explicit UseFinder(Reflection& reflection) : reflection_(reflection) {
    for (Declaration& declaration : reflection.declarations) by_name_[declaration.name] = &declaration;
  }

  void visitSymbol(TIntermSymbol* symbol) override {
    if (is_position(symbol)) reflection_.one_dimensional = false;
  }

  bool visitBinary(glslang::TVisit /*visit*/, glslang::TIntermBinary* node) override {
    if (node->modifiesState()) note(node->getLeft(), &Declaration::stored);
    const TIntermSymbol* symbol = node->getLeft() != nullptr ? node->getLeft()->getAsSymbolNode() : nullptr;
    const auto* index = node->getOp() == glslang::EOpIndexDirect ? node->getRight()->getAsConstantUnion() : nullptr;
    if (symbol == nullptr || index == nullptr) return true;
    const int element = index->getConstArray()[0].getIConst();
    if (symbol->getName() == "gl_FragData")
      reflection_.indexed_colours = std::max(reflection_.indexed_colours, element + 1);
    return !(is_position(symbol) && element == 0);
  }

  bool visitUnary(glslang::TVisit /*visit*/, glslang::TIntermUnary* node) override {
    if (node->modifiesState()) note(node->getOperand(), &Declaration::stored);
    if (node->getOp() == glslang::EOpArrayLength) note(node->getOperand(), &Declaration::length_taken);
    return true;
  }

  bool visitAggregate(glslang::TVisit /*visit*/, glslang::TIntermAggregate* node) override {
    const glslang::TOperator op = node->getOp();
    const glslang::TIntermSequence& arguments = node->getSequence();
    if (op == glslang::EOpLinkerObjects || arguments.empty()) return false;
    const bool image_atomic = op >= glslang::EOpImageAtomicAdd && op <= glslang::EOpImageAtomicStore;
    const bool atomic = image_atomic || (op >= glslang::EOpAtomicAdd && op <= glslang::EOpAtomicStore);
    if (atomic || op == glslang::EOpImageStore) note(arguments[0], &Declaration::stored);
    if (atomic || op == glslang::EOpImageLoad) note(arguments[0], &Declaration::loaded);
    if (node->isSampling() || node->isTexture()) note_sampler(arguments[0]);
    const glslang::TQualifierList& passing = node->getQualifierList();
    for (std::size_t i = 0; i < std::min(passing.size(), arguments.size()); ++i) {
      if (passing[i] == glslang::EvqOut || passing[i] == glslang::EvqInOut) note(arguments[i], &Declaration::stored);
    }
    return true;
  }

  bool visitBranch(glslang::TVisit /*visit*/, glslang::TIntermBranch* node) override {
    const glslang::TOperator op = node->getFlowOp();
    if (op == glslang::EOpKill || op == glslang::EOpTerminateInvocation) reflection_.discards = true;
    return true;
  }

 private:
  void note(TIntermNode* node, bool Declaration::* use) {
    while (node != nullptr && node->getAsBinaryNode() != nullptr && selects_part(node->getAsBinaryNode()->getOp())) {
      node = node->getAsBinaryNode()->getLeft();
    }
    const TIntermSymbol* symbol = node != nullptr ? node->getAsSymbolNode() : nullptr;
    if (symbol == nullptr || !symbol->getQualifier().isUniformOrBuffer()) return;
    if (const auto found = by_name_.find(declared_name(*symbol)); found != by_name_.end()) found->second->*use = true;
  }

  void note_sampler(TIntermNode* node) {
    const glslang::TIntermTyped* typed = node != nullptr ? node->getAsTyped() : nullptr;
    if (typed != nullptr && typed->getBasicType() == glslang::EbtSampler)
      reflection_.sampler_types.insert(type_name(typed->getType()));
  }

  Reflection& reflection_;
  std::map<std::string, Declaration*> by_name_;
};

void add_global(const TIntermSymbol& symbol, Reflection& reflection) {
  if (declared_name(symbol).starts_with("gl_")) return;
  reflection.globals.insert(instance_name(symbol));
  if (symbol.getQualifier().storage == glslang::EvqVaryingIn) {
    reflection.inputs.push_back(varying_of(symbol.getType(), instance_name(symbol), true));
  } else if (symbol.getQualifier().isUniformOrBuffer()) {
    const Declaration& added = reflection.declarations.emplace_back(declaration_of(symbol));
    if (added.instance.empty()) reflection.globals.insert(added.members.begin(), added.members.end());
  }
}

}  // namespace

const Declaration* Reflection::declaration(std::string_view name) const {
  const auto found = std::ranges::find(declarations, name, &Declaration::name);
  return found == declarations.end() ? nullptr : &*found;
}

Reflection reflect(const std::string& text, document::ShaderStage stage) {
  GlslangShader shader(text, stage);
  const auto messages = message_flags(EShMsgRelaxedErrors | EShMsgCascadingErrors | EShMsgSuppressWarnings);
  Reflection reflection;
  if (!shader->parse(GlslangShader::limits(), 100, false, messages)) {
    reflection.errors = std::max<int>(1, std::ranges::count(std::string_view(shader->getInfoLog()), '\n'));
  }
  TIntermNode* root = shader->getIntermediate()->getTreeRoot();
  if (root == nullptr || root->getAsAggregate() == nullptr) return reflection;
  for (TIntermNode* child : root->getAsAggregate()->getSequence()) {
    glslang::TIntermAggregate* globals = child->getAsAggregate();
    if (globals == nullptr || globals->getOp() != glslang::EOpLinkerObjects) continue;
    for (TIntermNode* global : globals->getSequence()) add_global(*global->getAsSymbolNode(), reflection);
  }
  UseFinder finder(reflection);
  root->traverse(&finder);
  return reflection;
}

}  // namespace sonde::shader
