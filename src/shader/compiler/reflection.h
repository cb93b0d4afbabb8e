#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "document/shader.h"

// What glslang's syntax tree tells of a shader, and a driver's reflection does not.
namespace sonde::shader {

// An input of a fragment shader, or a member of one.
struct Varying {
  std::string type;        // for a block or a structure, its name
  std::string name;        // empty for a block with no instance name
  std::string qualifiers;  // what the vertex shader must repeat, with a space after each
  std::vector<int> array_sizes;
  bool block = false;
  std::vector<Varying> members;
};

// A uniform, or a block of uniforms or of storage.
struct Declaration {
  std::string name;
  std::string instance;  // of a block, if it has one
  std::string type;
  std::string format;  // of an image
  std::vector<std::string> members;
  bool is_storage = false;
  bool initialised = false;
  bool readonly = false;
  bool writeonly = false;
  // What the code does with it. An image that is handed to a function is neither loaded nor stored.
  bool loaded = false;
  bool stored = false;
  bool length_taken = false;
};

struct Reflection {
  // A driver may accept what glslang does not. Then this holds what glslang could make out.
  int errors = 0;
  std::vector<Varying> inputs;
  std::vector<Declaration> declarations;
  std::set<std::string> globals;        // the names of all variables at global scope, and of blocks' members
  std::set<std::string> sampler_types;  // such as isampler3D
  int indexed_colours = 0;              // of gl_FragData
  bool discards = false;
  // Whether a compute shader uses only the x of its position, so that its invocations form one long row.
  bool one_dimensional = true;

  const Declaration* declaration(std::string_view name) const;
};

// Of a whole text, with its #version.
Reflection reflect(const std::string& text, document::ShaderStage stage);

}  // namespace sonde::shader
