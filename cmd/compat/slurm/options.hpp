// Parses options as Slurm's commands do.
#pragma once

#include <span>

#include "cmd/compat/common/options.hpp"

namespace rmgr::compat::slurm {

enum class Handling : std::uint8_t { used, ignored, refused };

// Each list is separated by spaces. `J,job-name=` has a letter and takes a value, `nice?` may take
// a value, and `tasks-per-node>ntasks-per-node=` is an alias.
struct Syntax {
    std::string_view used;
    std::string_view ignored;
    std::string_view refused;
};

class Options : public GivenOptions {
public:
    explicit Options(const Syntax& syntax);

    enum class Operands : std::uint8_t { end_options, anywhere };
    // Returns the words that are not options.
    Words read(std::span<const std::string> words, Operands operands,
               const std::string& place = {});
    // `place` says where the option was written, unless that is the command line.
    void set(std::string name, std::string value, std::string place,
             Handling handling = Handling::used);

    [[nodiscard]] std::optional<std::int64_t> count(std::string_view name,
                                                    std::int64_t least = 1) const;

private:
    struct Known {
        char letter = 0;
        std::string name;
        std::string meaning;
        int argument = 0;
        Handling handling = Handling::used;
    };
    [[noreturn]] void reject(int result, std::string_view word, const std::string& place) const;

    std::vector<Known> known_;
};

// Reads the options and returns the other words. For --version it prints that and returns nothing.
std::optional<Words> read_command_line(Options& options, std::span<const std::string> words,
                                       Options::Operands operands = Options::Operands::anywhere);

}  // namespace rmgr::compat::slurm
