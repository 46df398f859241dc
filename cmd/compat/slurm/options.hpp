// Options as Slurm's commands read them.
#pragma once

#include <span>

#include "cmd/compat/options.hpp"

namespace rmgr::compat::slurm {

enum class Handling : std::uint8_t { used, ignored, refused };

// Each is a list with spaces between. `J,job-name=` has a letter and takes a value, `nice?` may
// take one, and `tasks-per-node>ntasks-per-node=` is another name.
struct Syntax {
    std::string_view used;
    std::string_view ignored;
    std::string_view refused;
};

class Options : public GivenOptions {
public:
    explicit Options(const Syntax& syntax);

    enum class Operands : std::uint8_t { end_options, anywhere };
    // Returns the words that are no options.
    Words read(std::span<const std::string> words, Operands operands,
               const std::string& place = {});
    // `place` is where it stands, if not on the command line.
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

// Reads them, and prints the version if that is asked for; the result is then not set.
std::optional<Words> read_command_line(Options& options, std::span<const std::string> words,
                                       Options::Operands operands = Options::Operands::anywhere);

}  // namespace rmgr::compat::slurm
