#include "cmd/cli/command_line/complete.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/config/keys.hpp"
#include "cmd/cli/command_line/command_table.hpp"
#include "cmd/cli/command_line/help.hpp"
#include "cmd/cli/command_line/parse.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/client.hpp"
#include "cmd/client/nested.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t most_jobs_offered = 100;
// A busy broker must not hang the prompt.
constexpr auto longest_wait = std::chrono::seconds{2};

std::string candidate(std::string_view word, std::string_view description = {}) {
    return fmt::format("{}\t{}\n", word, printable(description));
}

// bash inserts a candidate without quotes, and a job's name may come from another user.
bool is_safe_to_insert(const std::string& word) {
    return shell_word(word) == word && word.find_first_of(":=@") == std::string::npos;
}

// Collects the dotted keys that `config set` takes.
struct KeyCandidates {
    std::string prefix;
    std::string text;

    template <class Value>
    void operator()(std::string_view field, const Value& value) {
        const std::string key = prefix + std::string{key_in_file(field)};
        if constexpr (HasFields<Value>) {
            const std::string outer = std::exchange(prefix, key + '.');
            Value::fields(value, *this);
            prefix = outer;
        } else if constexpr (requires { requires HasFields<typename Value::mapped_type>; }) {
            for (const auto& [name, table] : value)
                (*this)(fmt::format("{}.{}", field, name), table);
        } else {
            text += candidate(key);
        }
    }
};

std::string config_keys(const Instance& instance) {
    Config config = load_config(instance);
    config.policies.queues.try_emplace(config.policies.scheduler.default_queue);
    KeyCandidates keys;
    Config::fields(config, keys);
    return keys.text;
}

std::vector<JobRecord> newest_jobs(const Instance& instance, bool only_unfinished) {
    message::List request{.newest_first = true, .limit = most_jobs_offered};
    if (only_unfinished) request.select.ended = false;
    return Client{instance, Client::Start::never}.call(request, Clock::now() + longest_wait).jobs;
}

class Completer {
public:
    explicit Completer(const CommandTable& table) : table_(&table) {}

    std::string answer(std::vector<std::string> before, const std::string& word) {
        read(top_level_command(), before, word);
        if (line_.arguments.operands.empty()) {
            if (const auto text = for_option(before, word)) return *text;
            return "words\n" + command_candidates();
        }
        before = line_.arguments.operands;
        const CommandEntry* entry = find_command(*table_, before.front());
        if (entry == nullptr) return "foreign\n";
        before.erase(before.begin());
        read(entry->define(), before, word);
        if (const auto text = for_option(before, word)) return *text;
        return for_operand();
    }

private:
    void read(Command command, std::span<const std::string> words, const std::string& word) {
        command_ = std::move(command);
        line_ = parse_partial_line(command_, words);
        if (line_.arguments.has("instance")) instance_ = line_.arguments.value("instance");
        const Arguments& arguments = line_.arguments;
        const bool in_program = command_.offer == Offer::program && !arguments.operands.empty();
        types_option_ = word.starts_with('-') && !arguments.before_dashes && !in_program;
    }

    // Returns nothing unless `word` is an option or an option's value.
    [[nodiscard]] std::optional<std::string> for_option(const std::vector<std::string>& before,
                                                        const std::string& word) const {
        if (line_.lacks_last_value) return for_value_of(before.back());
        if (!types_option_) return std::nullopt;
        const std::size_t equals = word.find('=');
        if (word.starts_with("--") && equals != std::string::npos)
            return for_value_of(word.substr(0, equals));
        return option_names();
    }

    // In a cluster of letters such as -fn, only the last one can be waiting for a value.
    [[nodiscard]] std::string for_value_of(std::string_view word) const {
        for (const Option& option : options_of(command_, *line_.selected)) {
            if (word.starts_with("--") ? word.substr(2) == option.name
                                       : word.back() == option.letter)
                return values(option.offer, option.choices);
        }
        return "words\n";
    }

    [[nodiscard]] std::string for_operand() const {
        const Command& selected = *line_.selected;
        if (!command_.subcommands.empty() && !line_.names_subcommand) {
            std::string text = "words\n";
            for (const Command& subcommand : command_.subcommands) {
                if (!subcommand.name.empty())
                    text += candidate(subcommand.name, subcommand.description);
            }
            return text;
        }
        if (selected.operands.empty()) return option_names();
        const bool only_first = selected.offer == Offer::choices ||
                                selected.offer == Offer::help_topic ||
                                selected.offer == Offer::config_key;
        if (only_first && !line_.arguments.operands.empty()) return "words\n";
        return values(selected.offer, selected.choices);
    }

    [[nodiscard]] std::string option_names() const {
        std::string text = "words\n";
        for (const Option& option : options_of(command_, *line_.selected))
            text += candidate(fmt::format("--{}", option.name), option.help);
        return text;
    }

    [[nodiscard]] std::string command_candidates() const {
        std::string text;
        for (const CommandGroup& group : *table_) {
            for (const CommandEntry& entry : group.commands)
                text += candidate(entry.name, entry.summary);
        }
        return text;
    }

    [[nodiscard]] std::string values(Offer offer,
                                     const std::vector<std::string_view>& choices) const {
        if (offer == Offer::file) return "files\n";
        if (offer == Offer::directory) return "directories\n";
        if (offer == Offer::program)
            return fmt::format("program {}\n", line_.arguments.operands.size() + 1);
        std::string text = "words\n";
        for (const std::string_view choice : choices) text += candidate(choice);
        if (offer == Offer::help_topic) {
            text += command_candidates();
            for (const HelpItem& word : help_words(*table_))
                text += candidate(word.label, word.text);
        }
        try {
            return text + instance_candidates(offer);
        } catch (const Error&) {
            return text;  // A prompt is no place for a message about the broker or the config.
        }
    }

    [[nodiscard]] std::string instance_candidates(Offer offer) const {
        std::string text;
        if (offer == Offer::config_key) text = config_keys(find_instance(instance_));
        if (offer == Offer::any_job || offer == Offer::unfinished_job) {
            for (const JobRecord& job :
                 newest_jobs(find_instance(instance_), offer == Offer::unfinished_job)) {
                text += candidate(std::to_string(job.id.value_or(0)),
                                  fmt::format("{} ({})", job.name, name_of(job.state)));
            }
        }
        if (offer == Offer::job_name) {
            std::set<std::string> seen;
            for (const JobRecord& job :
                 newest_jobs(find_instance(instance_), command_.offer == Offer::unfinished_job)) {
                if (is_safe_to_insert(job.name) && seen.insert(job.name).second)
                    text += candidate(job.name);
            }
        }
        return text;
    }

    const CommandTable* table_;
    Command command_;
    ParsedLine line_;
    bool types_option_ = false;
    std::optional<std::string> instance_;
};

}  // namespace

int complete_main(const CommandTable& table, std::span<const std::string> words) {
    const std::size_t before = words.size() - (words.empty() ? 0 : 1);
    print(Completer{table}.answer(
        {words.begin(), words.begin() + static_cast<std::ptrdiff_t>(before)},
        words.empty() ? "" : words.back()));
    return exit_done;
}

}  // namespace rmgr::cli
