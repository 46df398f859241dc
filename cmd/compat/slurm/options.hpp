// Options as Slurm's commands read them.
#pragma once

#include <span>

#include "cmd/compat/script.hpp"

namespace rmgr::compat::slurm {

enum class Handling : std::uint8_t { used, ignored, refused };

// Each is a list with spaces between. `J,job-name=` has a letter and takes a value, `nice?` may
// take one, and `tasks-per-node>ntasks-per-node=` is another name.
struct Syntax {
    std::string_view used;
    std::string_view ignored;
    std::string_view refused;
};

struct Given {
    std::string name;
    std::string value;
    std::string place;  // empty on the command line
    Handling handling = Handling::used;

    [[nodiscard]] std::string text() const;
};

// Of an option that is given twice, the last counts.
class Options {
public:
    explicit Options(const Syntax& syntax);

    enum class Operands : std::uint8_t { end_options, anywhere };
    // Returns the words that are no options.
    Words read(std::span<const std::string> words, Operands operands,
               const std::string& place = {});
    void add(Given given) { given_.push_back(std::move(given)); }
    // Those of `other` then count over ours.
    void add(const Options& other);

    [[nodiscard]] const std::vector<Given>& all() const { return given_; }
    [[nodiscard]] const Given* last_of(std::initializer_list<std::string_view> names) const;
    [[nodiscard]] bool has(std::string_view name) const { return last_of({name}) != nullptr; }
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
    // The items of every time that it was given.
    [[nodiscard]] Words items(std::string_view name) const;
    [[nodiscard]] std::optional<std::int64_t> count(std::string_view name,
                                                    std::int64_t least = 1) const;

    // Calls `action` with the option, if it was given. An error then names it, and its line.
    void with(std::initializer_list<std::string_view> names, const auto& action) const {
        if (const Given* given = last_of(names)) at(label_of(*given), [&] { action(*given); });
    }

private:
    struct Known {
        char letter = 0;
        std::string name;
        std::string meaning;
        int argument = 0;
        Handling handling = Handling::used;
    };
    static std::string label_of(const Given& given);
    [[noreturn]] void reject(int result, std::string_view word, const std::string& place) const;

    std::vector<Known> known_;
    std::vector<Given> given_;
};

// Reads them, and prints the version if that is asked for; the result is then not set.
std::optional<Words> read_command_line(Options& options, std::span<const std::string> words,
                                       Options::Operands operands = Options::Operands::anywhere);

}  // namespace rmgr::compat::slurm
