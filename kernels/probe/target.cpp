// The lane probe. Its problem only carries words in and out, and is never judged.
#include <array>

#include "kernels/probe/instructions.h"
#include "kernels/tiled/gemm_problem.h"

namespace tilefuzz::kernels {
namespace {

using Family = MatrixInstruction::Family;

const std::initializer_list<Embedded> kFiles{
#include "probe_files.inc"
};

void declare(Declare& t) {
  t.name("probe");
  t.archs({"mfma", "wmma", "sm_80+"});
  t.range("instruction", 0, std::ssize(matrix_instructions()) - 1);
  t.choice("a_type", {"i8"});
  t.choice("d_type", {"i32"});
  t.choice("beta", {1});
}

int threads_of(const MatrixInstruction& in) { return in.matrices[2].lanes / in.ctas; }

// Writes the whole of an instruction whose operands are lists of registers.
void define_assembly(Build& b, const MatrixInstruction& in) {
  int count = 0;
  std::string outputs;
  std::string inputs;
  const auto list = [&](std::string& bindings, const std::string& binding, int words) {
    std::string text;
    for (int i = 0; i < words; ++i) {
      text += (i == 0 ? "{%" : ", %") + std::to_string(count++);
      bindings += (bindings.empty() ? "" : ", ") + binding + "[" + std::to_string(i) + "])";
    }
    return text + "}";
  };
  const std::string d = list(outputs, R"("+r"(d)", in.matrices[2].words());
  std::string text = in.assembly + " " + d + ", " + list(inputs, R"("r"(a)", in.matrices[0].words()) + ", ";
  if (in.family == Family::mma) {
    text += list(inputs, R"("r"(b)", in.matrices[1].words()) + ", " + d + ";";
  } else {
    const MatrixLayout& a = in.matrices[0];
    inputs += R"(, "l"(b))";
    text = "wgmma.fence.sync.aligned; " + text + "%" + std::to_string(count) + ", 1" +
           (a.type == "i8" ? "" : ", 1, 1") + (a.slot_bits == 16 ? ", 0" : "") +
           "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  }
  b.define("ASSEMBLY", '"' + text + '"');
  b.define("OUTPUTS", outputs);
  b.define("INPUTS", inputs);
}

void build(Build& b) {
  const MatrixInstruction& in = matrix_instructions().at(b.integer("instruction"));
  for (const Embedded& file : kFiles) {
    if (file.name.ends_with(in.family == Family::amd ? ".hip" : ".cu")) b.source(std::string(file.name), file.text);
  }
  add_tiled_headers(b);
  const std::array<std::string, 5> prefixes{"A", "B", "D", "A_SCALE", "B_SCALE"};
  for (size_t i = 0; i < in.matrices.size(); ++i) {
    b.define(prefixes[i] + "_WORDS", in.matrices[i].words());
    b.define(prefixes[i] + "_LANES", in.matrices[i].lanes);
  }
  b.define("THREADS", threads_of(in));
  b.define("CTAS", in.ctas);
  b.define("SCALED", in.matrices.size() > 3 ? 1 : 0);
  b.define("TENSOR_MEMORY", in.family == Family::tcgen05 ? 1 : 0);
  b.define("DESCRIPTOR", in.descriptor);
  if (in.family == Family::mma || in.family == Family::wgmma) {
    define_assembly(b, in);
  } else {
    b.define("ASSEMBLY", '"' + in.assembly + '"');
  }
}

void run(Run& r) {
  const MatrixInstruction& in = matrix_instructions().at(r.integer("instruction"));
  r.launch("probe", r.integer("m") * in.ctas, threads_of(in), 0, r.data("c"), r.data("d"),
           static_cast<int>(r.integer("n")));
}

}  // namespace

const std::vector<MatrixInstruction>& matrix_instructions() {
  static const std::vector<MatrixInstruction> kAll = [] {
    std::vector<MatrixInstruction> all;
    add_amd_instructions(all);
    add_nvidia_instructions(all);
    return all;
  }();
  return kAll;
}

const tf_target kProbe = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
