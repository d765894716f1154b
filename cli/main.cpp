#include <fmt/format.h>
#include <malloc.h>

#include <CLI/CLI.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "fuzz/campaign/worker.h"
#include "harness/compile/cache.h"
#include "harness/compile/toolchain.h"

namespace tilefuzz {
namespace {

void add_run_options(CLI::App& command, RunOptions& options, const std::string& out_help) {
  command
      .add_option("--device", options.device,
                  "auto (a GPU if there is one, else the emulator), cuda[:N], hip[:N] or emu:ARCH")
      ->type_name("D");
  command.add_option("--out", options.out, out_help)->type_name("DIR");
  command
      .add_option("--watchdog", options.watchdog, "How long one case may run on a GPU before it has hung (default 10s)")
      ->type_name("TIME");
  command.add_flag("--strict", options.strict, "Make hazards fail the run, as findings do");
}

void add_known_option(CLI::App& command, std::vector<std::string>& known) {
  command
      .add_option("--known", known,
                  "Findings that are listed and do not fail the run: an earlier known.json or summary.json")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void add_fuzz_options(CLI::App& command, FuzzOptions& options) {
  command
      .add_option("target", options.targets,
                  "Built-in names, or your own .cpp, .so or .py (default: every built-in one that runs on the device)")
      ->type_name("");
  add_run_options(command, options.run, "Where the summary and the findings go (default tilefuzz-out)");
  command
      .add_option("--time", options.time, "How long to run, such as 90s or 10m (default 60s, unless --cases is given)")
      ->type_name("TIME");
  command.add_option("--cases", options.cases, "Stop after this many judged cases")->type_name("N");
  command.add_option("--seed", options.seed, "Default: a new one, which is printed")->type_name("N");
  command.add_option("--jobs", options.jobs, "Workers (default: one for each core)")->type_name("N");
  command
      .add_option("--set", options.pins,
                  "Pin a key of the problem or the config, such as m=1..64 or a_scale=row,tensor")
      ->type_name("KEY=V[,V...]")
      ->allow_extra_args(false);
  command.add_option("--fault", options.faults, "Apply one of a built-in kernel's seeded faults")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--max-findings", options.max_findings, "Stop after this many findings")->type_name("N");
  command
      .add_option("--max-unrunnable", options.max_unrunnable,
                  "Exit with 3 where more of the cases could not run (default 10%)")
      ->type_name("PERCENT");
  command
      .add_option("--max-refused", options.max_refused,
                  "Exit with 3 where more were refused, or could not be judged (default 90%)")
      ->type_name("PERCENT");
  command
      .add_option(
          "--stuck-after", options.stuck_after,
          "Exit with 3 where time is up and a case has run this long, and ten times as long as any other (default 5s)")
      ->type_name("TIME");
  command.add_option("--corpus", options.corpus, "Replay the cases in this folder first, and add new ones to it")
      ->type_name("DIR");
  add_known_option(command, options.run.known);
  command.add_option("--shard", options.shard, "Be one of N campaigns, whose results `merge` joins")->type_name("I/N");
  command.add_flag(
      "--compile-only", options.compile_only,
      "Only check that each config builds and holds its instruction; emu:ARCH may then be any architecture");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Finds the configuration at which a GPU matmul kernel goes wrong, and shrinks it.", "tilefuzz");
  app.footer("Exit codes: 0 checked and clean, 1 findings, 2 bad usage or input, 3 could not check.");
  app.require_subcommand(1);
  app.set_version_flag("--version", "tilefuzz " TILEFUZZ_VERSION);

  bool as_json = false;
  CLI::App* list = app.add_subcommand("list", "List the built-in targets and their seeded faults");
  list->add_flag("--json", as_json, "As JSON");
  bool of_instructions = false;
  list->add_flag("--instructions", of_instructions, "List the instructions that map takes instead");

  FuzzOptions fuzz_options;
  CLI::App* fuzz = app.add_subcommand("fuzz", "Run a campaign");
  add_fuzz_options(*fuzz, fuzz_options);

  RunOptions run_options;
  std::vector<std::string> paths;
  CLI::App* replay = app.add_subcommand("replay", "Run saved cases");
  replay->add_option("case", paths, "Case files, or folders of them")->required()->type_name("");
  add_run_options(*replay, run_options, "Where a summary goes (default: nowhere)");
  add_known_option(*replay, run_options.known);
  std::string against;
  replay->add_option("--against", against, "Run each case on this device too, and compare the outputs bit for bit")
      ->type_name("D");

  std::string path;
  CLI::App* minimize = app.add_subcommand("minimize", "Shrink a failing case");
  minimize->add_option("case", path, "A case file")->required()->type_name("");
  add_run_options(*minimize, run_options, "Where the shrunk case goes (default tilefuzz-out)");

  std::string format = "text";
  CLI::App* map =
      app.add_subcommand("map", "Measure an instruction's lane map, or show who stored each output of a case");
  map->add_option("subject", path, "An instruction, or a case file")->required()->type_name("");
  map->add_option("--device", run_options.device, "auto, cuda[:N], hip[:N] or emu:ARCH")->type_name("D");
  map->add_option("--format", format, "text (the default), tsv, json or html")->type_name("F");

  CLI::App* merge = app.add_subcommand("merge", "Join the results of several campaigns into one report");
  merge->add_option("folder", paths, "Their output folders")->required()->type_name("");
  merge->add_option("--out", run_options.out, "Where the joined results go")->required()->type_name("DIR");

  CLI::App* emulate = app.add_subcommand("emulate", "Run a CUDA or HIP program on the emulator");
  emulate->add_option("--device", run_options.device, "emu:ARCH")->required()->type_name("D");
  emulate->add_option("program", paths, "The program and its arguments, after --")->required()->type_name("");

  app.add_subcommand("doctor", "Say what this machine has, and measure its matrix instructions");

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  if (argc > 1 && argv[1][0] != '-' && std::ranges::count(commands, argv[1]) == 0) {
    throw BadInput(fmt::format("there is no command '{}'. {}", argv[1], suggest(argv[1], commands)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw BadInput(fmt::format("{}. See `tilefuzz {}--help`.", error.what(),
                               app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " "));
  }

  cache_limit();
  if (merge->parsed()) return merge_command(paths, run_options.out);
  if (emulate->parsed()) return emulate_command(paths, run_options.device);
  if (list->parsed()) return (of_instructions ? list_instructions_command : list_command)(as_json);
  if (map->parsed()) return map_command(path, run_options.device, format);
  if (fuzz->parsed()) return fuzz_command(fuzz_options);
  if (replay->parsed()) return replay_command(paths, run_options, against);
  if (minimize->parsed()) return minimize_command(path, run_options);
  return doctor_command();
}

// tilefuzz starts itself again for each of its helper processes.
int run(int argc, char** argv) {
  // Every case allocates and frees its operands. Handing them back to the system would cost a page fault for each page.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_MXFAST, 0);  // Each large buffer would else have the small free blocks merged first.
  const std::string_view role = argc > 2 ? argv[1] : "";
  if (role == "__worker") run_worker(std::stoi(argv[2]));
  if (role == "__host") return host_command({argv + 2, argv + argc});
  if (role == "__nvrtc") return run_nvrtc({argv + 2, argv + argc});
  return run_command_line(argc, argv);
}

}  // namespace
}  // namespace tilefuzz

int main(int argc, char** argv) {
  try {
    return tilefuzz::run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fflush(stdout));
    static_cast<void>(std::fprintf(stderr, "tilefuzz: %s\n", error.what()));  // NOLINT(modernize-use-std-print)
    return dynamic_cast<const tilefuzz::BadInput*>(&error) != nullptr ? tilefuzz::kBadInput : tilefuzz::kCannotCheck;
  }
}
