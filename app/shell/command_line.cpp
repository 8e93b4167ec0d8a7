#include "app/shell/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

constexpr const char* overview_examples = R"(Examples:
  penumbra render model.obj -o picture.png
  penumbra render model.obj --orbit 24 -o views
  penumbra fit views/scene.json -o fitted.obj

'penumbra COMMAND --help' lists a command's options.)";

/// Empty items are kept, so that "a,,b" is refused rather than read as "a,b".
std::vector<std::string> split_at_commas(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    for (size_t start = 0; start <= text.size();) {
      const size_t end = std::min(text.find(',', start), text.size());
      items.push_back(CLI::detail::trim_copy(text.substr(start, end - start)));
      start = end + 1;
    }
  }
  return items;
}

void store(Option& option, const std::vector<std::string>& texts) {
  option.given = true;
  try {
    option.store(option, option.arity == Option::Arity::comma_list ? split_at_commas(texts) : texts);
  } catch (const ArgumentError& error) {
    throw ArgumentError(option.name() + ": " + error.what());
  }
}

void declare(CLI::App& parser, Option& option) {
  if (option.arity == Option::Arity::flag) {
    parser.add_flag_callback(option.names, [&option] { store(option, {}); }, option.help);
    return;
  }
  const CLI::callback_t callback = [&option](const CLI::results_t& texts) {
    store(option, texts);
    return true;
  };
  CLI::Option* declared = parser.add_option(option.names, callback, option.help)->required(option.is_required);
  if (option.names.starts_with('-')) declared->type_name(option.value_name);
  if (option.arity == Option::Arity::many)
    declared->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  if (option.arity == Option::Arity::comma_list) declared->take_all();
}

void require_known_command(const std::string& word, const std::deque<Subcommand>& subcommands) {
  std::string known;
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.name == word) return;
    known += (known.empty() ? "" : ", ") + subcommand.name;
  }
  throw ArgumentError((word.empty() ? "no command was given" : "'" + word + "' is not a command") +
                      ": start with one of " + known + ", or see 'penumbra --help'");
}

}  // namespace

std::optional<size_t> parse_command_line(int argc, const char* const* argv, std::deque<Subcommand>& subcommands) {
  CLI::App program("Penumbra renders meshes, and fits them to masks, photos and scans.", "penumbra");
  program.set_version_flag("--version", "penumbra " PENUMBRA_VERSION);
  program.require_subcommand(0, 1);
  for (Subcommand& subcommand : subcommands) {
    CLI::App* parser = program.add_subcommand(subcommand.name, subcommand.summary);
    parser->footer("Examples:" + subcommand.options.examples());
    for (Option& option : subcommand.options.all()) declare(*parser, option);
  }
  program.footer(overview_examples);

  const std::string first = argc > 1 ? argv[1] : "";
  if (first != "-h" && first != "--help" && first != "--version") require_known_command(first, subcommands);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw ArgumentError(std::string(error.what()) + "; see 'penumbra " + first + " --help'");
  }
  size_t index = 0;
  while (subcommands[index].name != first) ++index;
  return index;
}

}  // namespace penumbra::internal
